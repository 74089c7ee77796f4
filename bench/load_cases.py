"""Cases that load files into a new table."""

from functools import partial
from pathlib import Path

from bench import own_data, workloads
from bench.peers import made_once
from bench.process import MB
from bench.report import Goal, Result, Timing, Verdict
from bench.running import Setup, run_load
from bench.workloads import BY_MONTH, EXPECTED, PLAIN_PARQUET, answer

LOAD_TO_LIMIT_RATIO = 10
SIZE_ABOVE_SPARK = 0.05


def size_verdict(size: int, spark: Timing | None) -> Verdict:
    goal = f"files at most {SIZE_ABOVE_SPARK:.0%} larger than Spark's"
    if not spark:
        return Verdict(goal, None, f"{size / MB:.1f} MB, and no Spark to run")
    met = size <= (1 + SIZE_ABOVE_SPARK) * spark.bytes_written
    return Verdict(goal, met, f"{size / MB:.1f} MB, and Spark's {spark.bytes_written / MB:.1f}")


def load_flat(setup: Setup) -> Result:
    folder = setup.peers.folder("load")
    run, totals, plan = run_load(setup, "db.lineitem", [folder / "lineitem.parquet"], workloads.LOAD_CHECK)
    peer, spark = (setup.time_peer("load.flat", name, folder) for name in (PLAIN_PARQUET, "Spark"))
    return Result(
        Goal(PLAIN_PARQUET, 1),
        run,
        totals,
        EXPECTED["lineitem"],
        peer,
        plan["files"],
        other_peers=(spark,) if spark else (),
        own_verdicts=(size_verdict(plan["bytes"], spark),),
    )


def load_month(setup: Setup) -> Result:
    folder = setup.peers.folder("load")
    arguments: list[str | Path] = [folder / "lineitem.parquet", *BY_MONTH]
    run, totals, plan = run_load(setup, "db.lineitem", arguments, workloads.LOAD_CHECK)
    peer = setup.time_peer("load.month", "PyIceberg", folder)
    return Result(Goal("PyIceberg", 2.5, 600), run, totals, EXPECTED["lineitem"], peer, plan["files"])


def load_beyond_memory(layout: list[str], most_files: int, setup: Setup) -> Result:
    limit = setup.memory_limit_mb
    count = LOAD_TO_LIMIT_RATIO * limit * MB // own_data.WIDE_ROW_BYTES
    folder = made_once(setup.data / f"own/rows-{count}", partial(own_data.make_wide_rows, count=count))
    arguments: list[str | Path] = [folder / "rows.parquet", *layout, "--memory-limit", f"{limit}MB"]
    run, totals, plan = run_load(setup, "db.wide", arguments, "SELECT count(*), sum(id) FROM db.wide")
    expected = answer([count, count * (count - 1) // 2])
    return Result(
        Goal(peak_mb=limit, files=most_files), run, totals, expected, files=plan["files"], rows=count
    )
