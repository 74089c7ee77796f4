"""Holds each result to its goals."""

from collections.abc import Iterator
from dataclasses import dataclass

from bench.process import Run
from bench.workloads import Answer

# A goal of "the same" or of "ten times" allows this much more, since no two runs are alike.
TOLERANCE = 0.2


@dataclass(frozen=True)
class Timing:
    name: str
    seconds: float
    peak_mb: float
    answer: Answer
    failed: int = 0
    bytes_written: int = 0


@dataclass(frozen=True)
class Verdict:
    """`met` is None if the goal could not be put to the test."""

    goal: str
    met: bool | None
    figures: str = ""


@dataclass(frozen=True)
class Goal:
    peer: str | None = None
    speedup: float | None = None
    peak_mb: int | None = None
    files: int | None = None
    rows_per_second: int | None = None
    growth: float | None = None
    round_trips: int | None = None
    share_of_sequential: float | None = None


@dataclass(frozen=True)
class Growth:
    """A measure early and late in a long run."""

    unit: str
    early: float
    late: float


@dataclass(frozen=True)
class Traffic:
    """What one run asked of a store. `sequential_seconds` is the wait if no request overlapped another."""

    requests: int
    peer_requests: int
    round_trips: int
    sequential_seconds: float


@dataclass(frozen=True)
class Result:
    goal: Goal
    run: Run
    answer: Answer
    expected: Answer
    peer: Timing | None = None
    files: int | None = None
    rows: int = 0
    growths: tuple[Growth, ...] = ()
    traffic: Traffic | None = None
    other_peers: tuple[Timing, ...] = ()
    own_verdicts: tuple[Verdict, ...] = ()

    def wrong_answers(self) -> list[str]:
        peers = filter(None, [self.peer, *self.other_peers])
        given = {"bergy": self.answer} | {peer.name: peer.answer for peer in peers}
        return [
            f"{name} gave {' '.join(map(str, answer))}, not {' '.join(map(str, self.expected))}"
            for name, answer in given.items()
            if answer != self.expected
        ]


def grows_within(what: str, factor: int, before: float, after: float, unit: str) -> Verdict:
    goal = f"the same {what}" if factor == 1 else f"{factor}× the {what}"
    figures = f"{after / before:.1f}× {before:,.{2 if unit == 's' else 0}f} {unit}"
    return Verdict(f"{goal}, within {TOLERANCE:.0%}", after <= (1 + TOLERANCE) * factor * before, figures)


def speed_verdict(result: Result) -> Verdict:
    goal, peer = result.goal, result.peer
    text = f"faster than {goal.peer}" if goal.speedup == 1 else f"{goal.speedup:g}× {goal.peer}"
    if not (goal.speedup and peer and peer.name == goal.peer):
        return Verdict(text, None, f"no {goal.peer} to run")
    failures = f"{peer.name} failed {peer.failed} appends" if peer.failed else ""
    return Verdict(text, peer.seconds / result.run.seconds > goal.speedup, failures)


def traffic_verdicts(goal: Goal, traffic: Traffic, seconds: float) -> Iterator[Verdict]:
    requests = f"{traffic.requests:,} requests, and the peer {traffic.peer_requests:,}"
    if most := goal.round_trips:
        trips = traffic.round_trips
        yield Verdict(f"at most {most} round trips", trips <= most, f"{trips}, for {requests}")
    if share := goal.share_of_sequential:
        wait = traffic.sequential_seconds
        yield Verdict(f"under {share:.0%} of the sequential {wait:.2f} s", seconds < share * wait, requests)


def verdicts(result: Result) -> Iterator[Verdict]:
    goal, run = result.goal, result.run
    if goal.speedup:
        yield speed_verdict(result)
    yield from result.own_verdicts
    if goal.rows_per_second:
        rate = result.rows / run.seconds
        yield Verdict(f"{goal.rows_per_second:,} rows a second", rate >= goal.rows_per_second, f"{rate:,.0f}")
    if goal.growth:
        for growth in result.growths:
            met = growth.late <= goal.growth * growth.early
            yield Verdict(
                f"{growth.unit} within {goal.growth}×", met, f"{growth.early:.1f}, then {growth.late:.1f}"
            )
    if result.traffic:
        yield from traffic_verdicts(goal, result.traffic, run.seconds)
    if goal.peak_mb:
        yield Verdict(f"under {goal.peak_mb:,} MB", run.peak_mb < goal.peak_mb)
    if goal.files and result.files is not None:
        yield Verdict(f"at most {goal.files:,} files", result.files <= goal.files)
