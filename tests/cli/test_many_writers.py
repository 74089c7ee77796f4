"""Real processes that race for a table, or are killed while they write to it."""

import random
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import environment
from row_modes import MODES, stored_as, tuples

each_mode = pytest.mark.parametrize("mode", MODES)


def exit_codes(bergy, scripts):
    processes = [
        subprocess.Popen(bergy.command("sql", "-c", script), env=environment()) for script in scripts
    ]
    return [process.wait() for process in processes]


@each_mode
def test_no_increment_is_lost(bergy, mode):
    bergy.sql(f"CREATE TABLE db.t (id INT, n INT) {stored_as(mode)}")
    count = """MERGE INTO db.t t USING (SELECT 1 AS id, 1 AS n) s ON t.id = s.id
               WHEN MATCHED THEN UPDATE SET n = t.n + 1 WHEN NOT MATCHED THEN INSERT *;"""
    assert exit_codes(bergy, [count * 5] * 6) == [0] * 6
    assert tuples(bergy.sql("FROM db.t")) == [(1, 30)]


def test_one_of_the_writers_of_a_unique_key_wins(bergy):
    bergy.sql("""CREATE TABLE db.t (id INT NOT NULL, writer INT); ALTER TABLE db.t SET IDENTIFIER FIELDS id;
                 ALTER TABLE db.t SET TBLPROPERTIES ('bergy.enforce-unique' = 'true')""")
    for key in range(3):
        codes = exit_codes(bergy, [f"INSERT INTO db.t VALUES ({key}, {n})" for n in range(6)])
        assert sorted(codes) == [0, 1, 1, 1, 1, 1]
        assert bergy.column(f"SELECT writer FROM db.t WHERE id = {key}") == [codes.index(0)]


@each_mode
@pytest.mark.parametrize("affected", [False, True])
def test_a_merge_does_not_starve_beside_an_appender(bergy, mode, affected):
    """The appended ids lie among those of the source, so that no statistics can tell them apart."""
    bergy.sql(
        f"CREATE TABLE db.t {stored_as(mode)} "
        "AS SELECT 2 * id AS id, 0 AS n, false AS late FROM range(200000)"
    )
    first_id = 0 if affected else 1
    inserts = f"INSERT INTO db.t VALUES ({first_id}, 0, true), (399997, 0, true);" * 10
    stop = threading.Event()

    def append():
        rows = 0
        while not stop.is_set():
            bergy.sql(inserts)
            rows += 20
        return rows

    with ThreadPoolExecutor() as pool:
        appender = pool.submit(append)
        try:
            for _ in range(3):
                bergy.sql("""MERGE INTO db.t t USING (SELECT 2 * id AS id FROM range(200000)) s ON t.id = s.id
                             WHEN MATCHED THEN UPDATE SET n = n + 1""")
        finally:
            stop.set()
    counts = "SELECT count(*) FILTER (n = 3 AND NOT late), count(*) FILTER (late) FROM db.t"
    assert tuples(bergy.sql(counts)) == [(200000, appender.result())]


@each_mode
def test_killed_writers_leave_whole_transactions(bergy, mode):
    bergy.sql(f"""CREATE TABLE db.accounts {stored_as(mode)} AS SELECT id, 0 AS n FROM range(4);
                  CREATE TABLE db.journal (writer INT);
                  CREATE TABLE db.counter {stored_as(mode)} AS SELECT id, 0 AS n FROM range(4)""")
    transfer = (
        "BEGIN; UPDATE db.accounts SET n = n + 1 WHERE id = 1; INSERT INTO db.journal VALUES (1); "
        "COMMIT; SELECT 1;"
    )
    count = "UPDATE db.counter SET n = n + 1 WHERE id < 2; SELECT 1;"
    delays = random.Random(mode)
    acknowledged = [0, 0, 0]
    for kills in range(1, 9):
        commands = [
            bergy.command("--format", "jsonl", "sql", "-c", script * 200)
            for script in (transfer, count, count)
        ]
        writers = [
            subprocess.Popen(command, stdout=subprocess.PIPE, env=environment()) for command in commands
        ]
        assert writers[0].stdout.readline()
        acknowledged[0] += 1
        time.sleep(delays.uniform(0, 0.15))
        for n, writer in enumerate(writers):
            writer.kill()
            acknowledged[n] += len(writer.communicate()[0].splitlines())
        total, entries, first, second = bergy.column("""
            SELECT sum(n) FROM db.accounts; SELECT count(*) FROM db.journal;
            SELECT n FROM db.counter WHERE id < 2""")
        assert acknowledged[0] <= total == entries <= acknowledged[0] + kills
        assert sum(acknowledged[1:]) <= first == second <= sum(acknowledged[1:]) + 2 * kills
    bergy.sql(transfer + count)
