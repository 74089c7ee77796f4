"""Takes the toolchain's path out of binaries.

conda writes it into each library's default paths, over a placeholder of 255 characters, and pads the string
with zeros. That leaves room for the places that a system has.
"""

from __future__ import annotations

import re
from pathlib import Path

from packing.project import toolchain

# By what follows the toolchain's path. OpenSSL finds Red Hat's certificates by the file, and Debian's by the
# folder.
SYSTEM_PLACES = {
    b"/ssl/cacert.pem": b"/etc/ssl/certs/ca-certificates.crt",
    b"/ssl/cert.pem": b"/etc/ssl/cert.pem",
    b"/ssl/certs": b"/etc/ssl/certs",
    b"/share/terminfo": b"/etc/terminfo:/lib/terminfo:/usr/share/terminfo",
}
# The rest is plugins and their configuration. The system's were made for other builds of these libraries.
NOWHERE = b"/nonexistent"


def forget_toolchain(binary: Path) -> None:
    prefix = bytes(toolchain())

    def replace(found: re.Match[bytes]) -> bytes:
        rest = found[1]
        new = SYSTEM_PLACES.get(rest) or NOWHERE + rest.replace(prefix, NOWHERE)
        if len(new) >= len(found[0]):
            raise ValueError(f"{binary} has no room for {new!r}")
        return new.ljust(len(found[0]), b"\0")

    binary.write_bytes(re.sub(re.escape(prefix) + rb"([^\0]*)\0+", replace, binary.read_bytes()))
