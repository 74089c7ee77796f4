"""What is kept of each case: a row of figures, which can be saved and shown later."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from bench.report import Result, Verdict, verdicts


@dataclass(frozen=True)
class Row:
    """A case that failed has faults and no figures. `goal_speedup` is set only beside the goal's own peer."""

    work: str
    faults: list[str]
    seconds: float | None = None
    peak_mb: float | None = None
    files: int | None = None
    peer: str | None = None
    peer_seconds: float | None = None
    peer_mb: float | None = None
    goal_speedup: float | None = None
    verdicts: list[Verdict] = field(default_factory=list)

    def speedup(self) -> float | None:
        """A wrong answer has none."""
        return (
            self.peer_seconds / self.seconds
            if self.peer_seconds and self.seconds and not self.faults
            else None
        )


def row_of(work: str, result: Result) -> Row:
    run, peer, faults = result.run, result.peer, result.wrong_answers()
    return Row(
        work.format(files=result.files, rows=result.rows),
        faults,
        run.seconds,
        run.peak_mb,
        result.files,
        peer.name if peer else None,
        peer.seconds if peer else None,
        peer.peak_mb if peer else None,
        result.goal.speedup if peer and peer.name == result.goal.peer else None,
        [] if faults else list(verdicts(result)),
    )


def load(path: Path) -> dict[str, Row]:
    return {
        case: Row(**fields | {"verdicts": [Verdict(**verdict) for verdict in fields["verdicts"]]})
        for case, fields in json.loads(path.read_text()).items()
    }


def save(path: Path, rows: dict[str, Row]) -> None:
    """Keeps the file's other cases."""
    merged = (load(path) if path.exists() else {}) | rows
    text = json.dumps({case: asdict(row) for case, row in merged.items()}, indent=1, ensure_ascii=False)
    unfinished = path.with_name(path.name + ".tmp")
    unfinished.write_text(text + "\n")
    unfinished.replace(path)
