"""How the benchmarks judge, keep and show their results. The figures are made up, and nothing is timed."""

from dataclasses import replace
from xml.etree import ElementTree

import pytest

from bench import chart, rows, tables
from bench.process import Run
from bench.report import Goal, Result, Timing, grows_within
from bench.rows import Row
from bench.workloads import answer

RIGHT, WRONG = answer([7]), answer([8])
JAVA = Timing("Java", 10, 900, RIGHT)


def row(seconds, given=RIGHT, peer=JAVA, peak_mb=50):
    result = Result(Goal("Java", 4, peak_mb=150), Run(seconds, peak_mb, ""), given, RIGHT, peer, files=2000)
    return rows.row_of("Plan {files:,} files", result)


def drawn(found):
    """The kind of each bar, and all the words."""
    root = ElementTree.fromstring(chart.svg(found))
    assert root.tag == "{http://www.w3.org/2000/svg}svg"
    bars = [rect.get("class") for rect in root.findall("{*}rect")[1:]]
    return bars, [text.text for text in root.findall("{*}text")]


def test_the_table_shows_a_miss_as_a_miss():
    found = {"fast": row(2), "slow": row(5, peak_mb=151)}
    assert tables.markdown(found, tables.for_docs).splitlines() == [
        "| Case | Work | bergy, s | Peer, s | Speed-up | bergy, MB | Goal |",
        "|---|---|---|---|---|---|---|",
        "| `fast` | Plan 2,000 files | 2.00 | Java 10.0 | 5.00 | 50 | 4× Java: met; under 150 MB: met |",
        "| `slow` | Plan 2,000 files | 5.00 | Java 10.0 | 2.00 | 151 "
        "| 4× Java: **miss**; under 150 MB: **miss** |",
    ]


@pytest.mark.parametrize(
    ("wrong", "who"), [(row(1, given=WRONG), "bergy"), (row(1, peer=replace(JAVA, answer=WRONG)), "Java")]
)
def test_a_wrong_answer_meets_no_goal_and_has_no_speedup(wrong, who):
    cells = tables.in_detail(wrong)
    assert (cells["Answers"], cells["Speed-up"]) == ("**wrong**", "")
    assert cells["Goal"] == f"**miss**: {who} gave 8, not 7"


@pytest.mark.parametrize("peer", [None, replace(JAVA, name="PyIceberg")])
def test_only_the_goals_own_peer_can_meet_it(peer):
    assert tables.goals(row(1, peer=peer)).startswith("4× Java: not measured")


@pytest.mark.parametrize(("after", "outcome"), [(23, "met (11.5× 2.00 s)"), (25, "**miss** (12.5× 2.00 s)")])
def test_a_goal_of_growth_states_its_tolerance(after, outcome):
    assert tables.sentence(grows_within("time", 10, 2, after, "s")) == f"10× the time, within 20%: {outcome}"


def test_saving_replaces_its_cases_and_keeps_the_others(tmp_path):
    path, failed = tmp_path / "results.json", Row("", ["failed with exit code 1"])
    rows.save(path, {"kept": row(1), "replaced": row(2)})
    rows.save(path, {"replaced": row(5), "added": failed})
    assert rows.load(path) == {"kept": row(1), "replaced": row(5), "added": failed}
    assert list(tmp_path.iterdir()) == [path]


def test_the_chart_has_a_bar_for_each_right_answer_beside_a_peer():
    bars, words = drawn(
        {
            "fast & <far>": row(0.01),
            "slow": row(20),
            "stand-in": row(1, peer=replace(JAVA, name="PyIceberg")),
            "alone": row(1, peer=None),
            "wrong": row(1, given=WRONG),
        }
    )
    assert bars == ["met", "miss", "free"]
    assert {"fast & <far>", "1,000× Java", "0.500× Java: miss"} <= set(words)


def test_a_chart_of_nothing_is_well_formed():
    assert drawn({})[0] == []
