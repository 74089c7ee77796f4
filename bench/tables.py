"""Lays rows out as Markdown tables."""

import math
from collections.abc import Callable

from bench.report import Verdict
from bench.rows import Row

OUTCOMES = {True: "met", False: "**miss**", None: "not measured"}


def figure(value: float | None) -> str:
    """Three significant digits, and never an exponent."""
    return f"{value:,.{max(0, 2 - math.floor(math.log10(value)))}f}" if value else ""


def whole(value: float | None) -> str:
    return "" if value is None else f"{value:,.0f}"


def sentence(verdict: Verdict) -> str:
    return f"{verdict.goal}: {OUTCOMES[verdict.met]}" + (f" ({verdict.figures})" if verdict.figures else "")


def goals(row: Row) -> str:
    return "; ".join([*(f"**miss**: {fault}" for fault in row.faults), *map(sentence, row.verdicts)])


def for_docs(row: Row) -> dict[str, str]:
    return {
        "Work": row.work,
        "bergy, s": figure(row.seconds),
        "Peer, s": f"{row.peer} {figure(row.peer_seconds)}" if row.peer else "",
        "Speed-up": figure(row.speedup()),
        "bergy, MB": whole(row.peak_mb),
        "Goal": goals(row),
    }


def in_detail(row: Row) -> dict[str, str]:
    return {
        "bergy, s": figure(row.seconds),
        "Peer": row.peer or "",
        "Peer, s": figure(row.peer_seconds),
        "Speed-up": figure(row.speedup()),
        "bergy, MB": whole(row.peak_mb),
        "Peer, MB": whole(row.peer_mb),
        "Files": whole(row.files),
        "Answers": "**wrong**" if row.faults else "right",
        "Goal": goals(row),
    }


def markdown(rows: dict[str, Row], layout: Callable[[Row], dict[str, str]]) -> str:
    cells = [{"Case": f"`{case}`"} | layout(row) for case, row in rows.items()]
    lines = [f"| {' | '.join(line)} |" for line in (cells[0], *(line.values() for line in cells))]
    return "\n".join([lines[0], "|---" * len(cells[0]) + "|", *lines[1:]])
