"""Makes the bundled users of libcurl trust the system's certificates.

libcurl has one default file compiled in, but systems keep theirs in different places, and Arrow cannot name
another to the clients of GCS and Azure. So the calls that set a handle to its defaults go to trust.cc.
"""

from __future__ import annotations

from pathlib import Path

from packing import elf
from packing.project import output_of, toolchain

LIBRARY = "libbergy-trust.so"
WRAPPERS = {"curl_easy_init": "TrustingCurlInit", "curl_easy_reset": "TrustingCurlReset"}


def compile_trust(folder: Path) -> Path:
    options = ["-O2", "-Wall", "-Werror", "-shared", "-fPIC", f"-Wl,-soname,{LIBRARY}", "-lcurl"]
    output_of(toolchain() / "bin/g++", Path(__file__).with_suffix(".cc"), *options, "-o", folder / LIBRARY)
    return folder / LIBRARY


def redirect_to_trust(library: Path) -> None:
    if not library.name.endswith(LIBRARY) and elf.symbols(library, "--undefined-only") & WRAPPERS.keys():
        elf.rename_symbols(library, WRAPPERS)
        elf.patchelf("--add-needed", LIBRARY, library)
