"""A stream, a batch MERGE and `maintain` share a table, for 15 seconds or $BERGY_SOAK_SECONDS."""

import json
import os
import random
import subprocess
import threading
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

from harness import environment
from interop.engines import by_id, contents
from row_modes import stored_as

SECONDS = float(os.environ.get("BERGY_SOAK_SECONDS", "15"))
KEEP_SNAPSHOTS = 30
MERGE = """MERGE INTO {} t USING (VALUES {}) s(id, gone) ON t.id = s.id
WHEN MATCHED AND s.gone THEN DELETE
WHEN MATCHED THEN UPDATE SET merges = t.merges + 1
WHEN NOT MATCHED THEN INSERT (id, part, n, merges) VALUES (s.id, 0, NULL, 1)"""


class Soak:
    """The three writers of one table, and what each has written."""

    def __init__(self, bergy, table, scratch, done):
        self.bergy, self.table, self.done = bergy, table, done
        self.commits = scratch / f"{table}.jsonl"
        self.records = []
        self.merges = []

    def key(self, chance):
        """Mostly a recent one. Keys then come to rest, so that an early fault still shows at the end."""
        newest = len(self.records) // 4 + 100
        return chance.randrange(0 if chance.random() < 0.05 else newest - 100, newest)

    def stream(self):
        options = ["--key", "id", "--id", "soak", "--interval", "1s", "--keep-snapshots", KEEP_SNAPSHOTS]
        command, chance = (
            self.bergy.command("--format", "jsonl", "ingest", self.table, *options),
            random.Random(1),
        )
        with (
            self.commits.open("w") as output,
            subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=output, text=True, env=environment()
            ) as process,
        ):
            try:
                while not self.done.wait(0.01):
                    n = len(self.records)
                    self.records.append({"id": self.key(chance), "part": n % 2, "n": n, "merges": 0})
                    print(json.dumps(self.records[-1]), file=process.stdin, flush=True)
                process.stdin.close()
                assert process.wait(timeout=300) == 0
            finally:
                process.kill()

    def merge(self):
        """Negative keys are its own. It notes the history each time, since that soon expires."""
        chance = random.Random(2)
        history = f"SELECT snapshot_id, operation FROM {self.table}.snapshots ORDER BY committed_at"
        while not self.done.wait(chance.random()):
            keys = [self.key(chance) for _ in range(20)] + [-chance.randrange(1, 50) for _ in range(5)]
            changes = {key: chance.random() < 0.2 for key in keys}
            statement = MERGE.format(self.table, ", ".join(map(str, changes.items())))
            self.merges.append((changes, self.bergy.sql(f"{statement}; {history}")))

    def maintain(self):
        chance = random.Random(3)
        while not self.done.wait(2 * chance.random()):
            self.bergy.run("maintain", self.table, "--keep-days", 0, "--keep-snapshots", KEEP_SNAPSHOTS)

    def model(self):
        """Replays the stream's batches and the merges in the order of their snapshots."""
        commits = [json.loads(line) for line in self.commits.read_text().splitlines()]
        assert sum(commit["records"] for commit in commits) == len(self.records)
        read, ends = 0, {}
        for commit in commits:
            read = ends[commit["snapshot_id"]] = read + commit["records"]

        rows, applied = {}, 0
        for changes, history in self.merges:
            writes = [snapshot["snapshot_id"] for snapshot in history if snapshot["operation"] != "replace"]
            while writes.pop() in ends:  # Back to the merge's own snapshot.
                pass
            end = max([applied, *(ends.get(snapshot, 0) for snapshot in writes)])
            rows |= {record["id"]: record for record in self.records[applied:end]}
            applied = end
            for key, gone in changes.items():
                if key not in rows:
                    rows[key] = {"id": key, "part": 0, "n": None, "merges": 1}
                elif gone:
                    del rows[key]
                else:
                    rows[key] = rows[key] | {"merges": rows[key]["merges"] + 1}
        return by_id((rows | {record["id"]: record for record in self.records[applied:]}).values())


def test_a_stream_a_merge_and_maintenance_together(bergy, request, pyiceberg, table, tmp_path):
    done, soaks = threading.Event(), []
    for version, mode in ((2, "position-deletes"), (3, "deletion-vectors")):
        columns = "id BIGINT, part INT, n BIGINT, merges INT"
        bergy.sql(f"CREATE TABLE {table}_{version} ({columns}) PARTITIONED BY (part) {stored_as(mode)}")
        soaks.append(Soak(bergy, f"{table}_{version}", tmp_path, done))

    with ThreadPoolExecutor(3 * len(soaks)) as pool:
        writers = [pool.submit(work) for soak in soaks for work in (soak.stream, soak.merge, soak.maintain)]
        try:
            wait(writers, SECONDS, FIRST_EXCEPTION)
        finally:
            done.set()
    for writer in writers:
        writer.result()

    spark = request.getfixturevalue("spark")  # Not sooner, since it would only sit idle.
    for soak in soaks:
        name, expected = soak.table, soak.model()
        assert soak.merges and soak.records
        assert contents(bergy, name) == expected
        assert contents(spark, name) == expected
        assert pyiceberg.contents(name) == expected
        bergy.run("verify", name)

        # The same bounds hold however long it ran.
        folder = bergy.warehouse.joinpath(*name.split("."))
        assert bergy.value(f"SELECT count(*) FROM {name}.files") < 100
        assert sum(path.is_file() for path in folder.rglob("*")) < 100 + 20 * KEEP_SNAPSHOTS
