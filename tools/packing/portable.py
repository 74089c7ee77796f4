"""Copies a binary so that it runs from any folder, and neither needs nor names the toolchain."""

from __future__ import annotations

import re
from pathlib import Path

from packing import elf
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
    """conda writes the path over a placeholder of 255 characters, and the zeros that pad it leave room."""
    prefix = bytes(toolchain())

    def replace(found: re.Match[bytes]) -> bytes:
        rest = found[1]
        new = SYSTEM_PLACES.get(rest) or NOWHERE + rest.replace(prefix, NOWHERE)
        if len(new) >= len(found[0]):
            raise ValueError(f"{binary} has no room for {new!r}")
        return new.ljust(len(found[0]), b"\0")

    binary.write_bytes(re.sub(re.escape(prefix) + rb"([^\0]*)\0+", replace, binary.read_bytes()))


def read_system_terminfo(library: Path) -> None:
    """conda's ncurses looks for xterm in the folder 78, and systems keep it in x."""
    library.write_bytes(re.sub(rb"%02x(/%s\0)", rb"%c\1\0\0", library.read_bytes()))


def copy_portable(source: Path, target: Path, libraries: str) -> None:
    """`libraries` is the way from the target's folder to theirs."""
    elf.copy_stripped(source, target)
    elf.set_search_path(target, libraries)
    forget_toolchain(target)
    if source.name.startswith("libtinfo"):
        read_system_terminfo(target)
