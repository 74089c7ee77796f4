"""Draws the speed-ups as horizontal bars on a logarithmic scale, in SVG."""

import math
from collections.abc import Callable, Iterator
from html import escape

from bench.rows import Row
from bench.tables import figure

WIDTH, LEFT, RIGHT, TOP, LINE = 820, 150, 560, 76, 24
TICKS = [step * 10.0**power for power in range(-4, 7) for step in (1, 2, 5)]
# The chart has its own background, since a page's theme need not be the browser's.
STYLE = """text { font: 13px sans-serif; fill: #1f2328 }
.title { font-weight: bold; font-size: 15px }
.paper { fill: #fff } .grid { stroke: #d0d7de } .goal { stroke: #1f2328; stroke-width: 3 }
.met { fill: #4c9be8 } .miss { fill: #e8912d } .free { fill: #8c959f }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 } .paper { fill: #0d1117 } .grid { stroke: #3d444d } .goal { stroke: #e6edf3 }
}"""


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.1f}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'


def upright(kind: str, x: float, top: float, bottom: float) -> str:
    return f'<line class="{kind}" x1="{x:.1f}" x2="{x:.1f}" y1="{top}" y2="{bottom}"/>'


def ticks_around(values: list[float]) -> list[float]:
    low = max(tick for tick in TICKS if tick <= min(1, *values))
    high = min(tick for tick in TICKS if tick >= max(2, *values))
    return [tick for tick in TICKS if low <= tick <= high]


def bar(case: str, row: Row, speedup: float, top: int, x_of: Callable[[float], float]) -> Iterator[str]:
    """It starts at 1, so that a slower run points to the left."""
    goal = row.goal_speedup
    kind = "free" if goal is None else "met" if speedup > goal else "miss"
    start, end = sorted((x_of(1), x_of(speedup)))
    length = max(1, end - start)
    yield text(LEFT - 12, top + 16, case, "end")
    yield f'<rect class="{kind}" x="{start:.1f}" y="{top + 5}" width="{length:.1f}" height="14"/>'
    if goal:
        yield upright("goal", x_of(goal), top + 2, top + LINE - 2)
    yield text(RIGHT + 12, top + 16, f"{figure(speedup)}× {row.peer}" + (": miss" if kind == "miss" else ""))


def svg(rows: dict[str, Row]) -> str:
    """Leaves out the cases that have no peer, or a wrong answer."""
    speedups = {case: speedup for case, row in rows.items() if (speedup := row.speedup())}
    ticks = ticks_around([1, *speedups.values(), *(rows[case].goal_speedup or 1 for case in speedups)])
    bottom = TOP + LINE * len(speedups)

    def x_of(value: float) -> float:
        return LEFT + (RIGHT - LEFT) * math.log(value / ticks[0]) / math.log(ticks[-1] / ticks[0])

    title, height = "How many times as fast bergy is as its peer", bottom + 16
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" viewBox="0 0 {WIDTH} {height}" role="img">',
        f"<title>{title}</title>",
        f"<style>{STYLE}</style>",
        f'<rect class="paper" width="{WIDTH}" height="{height}" rx="6"/>',
        f'<text class="title" x="16" y="24">{title}</text>',
        text(16, 44, "The scale is logarithmic. A stroke marks each goal, and an orange bar misses it."),
    ]
    for tick in ticks:
        parts += [upright("grid", x_of(tick), TOP, bottom), text(x_of(tick), TOP - 6, f"{tick:g}×", "middle")]
    for number, (case, speedup) in enumerate(speedups.items()):
        parts += bar(case, rows[case], speedup, TOP + LINE * number, x_of)
    return "\n".join([*parts, "</svg>\n"])
