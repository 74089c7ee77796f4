"""Finds one row of a large sorted table, and counts the bytes that this reads."""

from functools import partial

from bench.duck import connect
from bench.process import MB, bergy, best_of, measure, output_of
from bench.report import Goal, Result, Verdict
from bench.running import Setup, plan_of, result_sets, scaled
from bench.workloads import digest

ROWS = 60_000_000
SHARE = 0.01
COLUMNS = """id, id * 2654435761 % 1000003 AS account, (id * 40503 % 99991) / 4 AS amount,
DATE '2020-01-01' + (id // 50000)::INTEGER AS day, left(md5(id::VARCHAR), 8) AS code"""


def rows_between(start: int, stop: int) -> str:
    return f"SELECT {COLUMNS} FROM range({start}, {stop}) AS numbers(id)"


def bytes_verdict(read: int, read_by_scan: int, size: int) -> Verdict:
    goal = f"reads under {SHARE:.0%} of the bytes"
    # The counter is Linux's, and does not see mapped files. A scan shows whether it sees these.
    if read_by_scan < size / 2:
        return Verdict(goal, None, "reads are not counted here")
    return Verdict(goal, read < SHARE * size, f"{read / size:.2%}: {read / MB:.2f} of {size / MB:,.0f} MB")


def lookup(setup: Setup) -> Result:
    """The table is written anew each time, since what is read depends on how this build lays files out."""
    rows = scaled(ROWS, setup.scale)
    wanted = rows * 5 // 7  # At the edge of no file, row group or page.
    with setup.scratch() as scratch:
        warehouse = scratch / "warehouse"
        sql = partial(bergy, warehouse, "sql", "-c")
        output_of(sql(f"CREATE TABLE db.sorted WRITE ORDERED BY (id) AS {rows_between(0, rows)}"))
        run = best_of(setup.runs, sql(f"SELECT * FROM db.sorted WHERE id = {wanted}"))
        start_up = measure(sql("SELECT 1")).bytes_read
        scan = measure(sql("SELECT bit_xor(hash(COLUMNS(*))) FROM db.sorted"))
        plan = plan_of(warehouse, "db.sorted")
    verdict = bytes_verdict(run.bytes_read - start_up, scan.bytes_read - start_up, plan["bytes"])
    given = digest(result_sets(run.output))
    expected = digest([connect(()).sql(rows_between(wanted, wanted + 1)).fetchall()])
    return Result(Goal(), run, given, expected, files=plan["files"], rows=rows, own_verdicts=(verdict,))
