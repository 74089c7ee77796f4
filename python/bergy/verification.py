"""What `Table.verify` and `Table.repair` find."""

from dataclasses import dataclass
from typing import Any, Self

from bergy._display import counted, html_table


@dataclass(frozen=True)
class Fault:
    """`snapshots` are those affected, oldest first."""

    kind: str
    file: str
    message: str
    snapshots: list[int]


def _faults_in(members: dict[str, Any], *names: str) -> dict[str, Any]:
    return members | {name: [Fault(**each) for each in members[name]] for name in names}


@dataclass(frozen=True)
class Verification:
    """True if the table is sound. `notes` are odd, but harmless."""

    faults: list[Fault]
    notes: list[Fault]
    newest_whole_snapshot: int | None
    snapshots: int
    manifests: int
    files: int
    bytes: int
    rows: int
    unsealed_files: int

    @classmethod
    def _of(cls, members: dict[str, Any]) -> Self:
        return cls(**_faults_in(members, "faults", "notes"))

    def __bool__(self) -> bool:
        return not self.faults

    def _verdict(self) -> str:
        checked = ", ".join(
            map(counted, [self.snapshots, self.files, self.rows], ["snapshot", "file", "row"])
        )
        return f"{counted(len(self.faults), 'fault') if self.faults else 'sound'}: {checked}"

    def __repr__(self) -> str:
        return "\n".join(
            [self._verdict(), *(f"{each.kind}: {each.file}: {each.message}" for each in self.faults)]
        )

    def _repr_html_(self) -> str | None:
        rows = [(each.kind, each.file, each.message) for each in self.faults]
        return html_table(["fault", "file", "message"], rows, self._verdict()) if rows else None


@dataclass(frozen=True)
class Repair:
    """`steps` are for people. `revived_rows` is at most: the deletes in the files dropped."""

    steps: list[str]
    corrected_files: int
    dropped_files: int
    lost_rows: int
    revived_rows: int
    unmended: list[Fault]

    @classmethod
    def _of(cls, members: dict[str, Any]) -> Self:
        return cls(**_faults_in(members, "unmended"))
