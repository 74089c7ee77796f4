"""Living in someone else's process: signals, threads, forks and memory."""

import signal
import subprocess
import sys
import textwrap

import pytest

ENDLESS = "SELECT count(*) FROM range(10000000000000) WHERE id % 7 = 9"
OPENING = """
import bergy, os, signal, sys, threading, time
catalog = bergy.connect(sys.argv[1], properties={"fsync": False}, memory_limit="200MB")
table = catalog.create_table("db.t", "id: long, text: string")
def interrupt_soon():
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
"""


@pytest.fixture
def run(tmp_path):
    def run(program):
        done = subprocess.run(
            [sys.executable, "-c", OPENING + textwrap.dedent(program), tmp_path],
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.split()

    return run


# The timer's thread can only run if the call has let go of the GIL.
@pytest.mark.parametrize(
    "call",
    [
        f"catalog.sql('{ENDLESS}')",
        "catalog.sql('INSERT INTO db.t SELECT id, id FROM range(10000000000000)')",
        "catalog.sql('FROM range(10000000000000)').count()",
        "table.append(catalog.sql('FROM range(10000000000000)'))",
        "table.append(rows for rows in [catalog.sql('SELECT 1 AS id')] for _ in iter(int, 1))",
        "table.append(pyarrow.RecordBatchReader.from_batches(schema, map(time.sleep, [60])))",
        "table.append(batch for batch in table.changes(follow=True).to_arrow_batch_reader())",
        "list(table.changes(follow=True))",
        "table.changes(follow=True).to_arrow_batch_reader().read_all()",
        "catalog.sql('SELECT id FROM range(10000000000000) WHERE id < 5000000').to_polars()",
    ],
    ids=range(10),
)
def test_ctrl_c_stops_a_call_and_leaves_nothing(run, tmp_path, call):
    printed = run(f"""
        import polars, pyarrow
        schema = table.schema().as_arrow()
        interrupt_soon()
        try:
            try:
                {call}
            except OSError:  # What pyarrow makes of it; the interrupt follows.
                while True:
                    pass
        except KeyboardInterrupt:
            print("interrupted", catalog.sql("FROM db.t").count())
        """)
    assert printed == ["interrupted", "0"]
    assert not list(tmp_path.rglob("*.parquet"))


def test_ctrl_c_spares_other_threads(run):
    printed = run(f"""
        followed = iter(table.changes(follow=True))
        waiter = threading.Thread(target=lambda: print(next(followed)[0]))
        waiter.start()
        interrupt_soon()
        try:
            catalog.sql("{ENDLESS}")
        except KeyboardInterrupt:
            catalog.sql("INSERT INTO db.t VALUES (7, NULL)")
        waiter.join()
        """)
    assert printed == ["7"]


def test_a_programs_own_handler_lets_the_call_finish(run):
    printed = run("""
        signal.signal(signal.SIGINT, lambda *_: print("noted"))
        interrupt_soon()
        threading.Timer(1, catalog.sql, ["INSERT INTO db.t VALUES (7, NULL)"]).start()
        print(next(iter(table.changes(follow=True)))[0])
        """)
    assert printed == ["noted", "7"]


def test_a_program_ends_while_daemon_threads_work(run):
    printed = run("""
        catalog.sql("INSERT INTO db.t SELECT id, id FROM range(300000)")
        unfinished = iter(table.refresh().scan())
        def repeat(call):
            while True:
                call()
        scans = [table.scan(limit=9)] * 99
        for call in (lambda: catalog.sql("SELECT sum(id) FROM db.t"), lambda: table.append(scans)):
            threading.Thread(target=repeat, args=[call], daemon=True).start()
        time.sleep(0.1)
        print(next(unfinished)[0])
        """)
    assert printed == ["0"]


def test_a_forked_child_leaves_its_parents_work_alone(run):
    printed = run("""
        import warnings
        warnings.simplefilter("ignore")
        transaction = table.transaction()
        transaction.append(catalog.sql("SELECT 1 AS id"))
        if os.fork() == 0:
            catalog.sql("INSERT INTO db.t VALUES (2, NULL)")
            transaction.abort()
            del transaction
            sys.exit()
        os.wait()
        print(*sorted(row[0] for row in transaction.commit_transaction().scan()))
        """)
    assert printed == ["1", "2"]


def test_a_forked_child_does_not_keep_its_parents_turn(run):
    printed = run("""
        import warnings
        warnings.simplefilter("ignore")
        def rows():
            yield catalog.sql("SELECT 1 AS id")
            if os.fork() == 0:
                os.read(pipe[0], 1)
                os._exit(0)
        pipe = os.pipe()
        table.upsert(rows(), "id")
        print(table.delete("id = 1").removed)  # It would warn that it waits.
        os.write(pipe[1], b".")
        """)
    assert printed == ["1"]


@pytest.mark.memory
@pytest.mark.parametrize("partitioning", ["", "bucket(50, id)"])
def test_streams_of_any_size_stay_within_the_limit(run, partitioning):
    printed = run(f"""
        def peak_megabytes():
            peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
            return int(peak.split()[1]) * 1024 // 10**6
        piece = catalog.sql("SELECT id, repeat(id || ' ', 200) AS text FROM range(10000, 20000)")
        table = catalog.create_table("db.big", table.schema(), partition_spec="{partitioning}")
        table.append(piece for _ in range(50))
        print(sum(len(text) for _, text in table.scan()) // 10**6, peak_megabytes())
        """)
    assert printed[0] == "600"
    assert int(printed[1]) < 200


@pytest.mark.memory
@pytest.mark.parametrize(
    "make",
    [
        "pyarrow.table({'text': pyarrow.DictionaryArray.from_arrays([0] * 200_000, ['x' * 3000])})",
        "polars.DataFrame({'text': ['x' * 3000]})[[0] * 200_000]",
        "pandas.DataFrame({'text': ['x' * 1000] * 600_000}, dtype=object)",
    ],
    ids=["dictionary", "views", "objects"],
)
def test_a_small_frame_of_large_rows_is_not_unfolded_at_once(run, make):
    printed = run(f"""
        import pandas, polars, pyarrow, resource
        frame = {make}
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        print(table.append(frame).added == len(frame))
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
        """)
    assert printed[0] == "True"
    assert int(printed[1]) < 200_000


def test_no_other_package_is_needed(run):
    printed = run("""
        table.append(catalog.sql("SELECT 1 AS id"))
        repr(table.scan()), table.scan().to_pylist(), table.history(), list(table.scan().plan_files())
        print(*{"pyarrow", "pandas", "polars", "duckdb", "numpy", "ray"} & sys.modules.keys())
        """)
    assert printed == []
