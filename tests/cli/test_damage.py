"""Files are flipped, truncated, swapped and deleted at random. $BERGY_SEEDS says how often for each table."""

import json
import os
import random
from dataclasses import dataclass, field

import pyarrow.parquet as pq
import pytest
from cli.table_files import attempt, bytes_in, change_every_file, flip, manifest_lists, paths, verify
from harness import Bergy
from row_modes import stored_as

SEEDS = int(os.environ.get("BERGY_SEEDS", "6"))
SMALL_PAGES = {"write.parquet.row-group-limit": 700, "write.parquet.page-size-bytes": 1024}
TABLES = {
    "parquet": stored_as("position-deletes", SMALL_PAGES),
    "plain-parquet-vectors": stored_as(
        "deletion-vectors", SMALL_PAGES | {"write.parquet.compression-codec": "uncompressed"}
    ),
    "orc": stored_as("position-deletes", {"write.format.default": "orc"}),
    "avro": stored_as("position-deletes", {"write.format.default": "avro"}),
}
ROWS = "SELECT id, id % 2 AS p, md5(id::STRING) AS s, id / 7 AS x, [id, 1] AS l FROM range({}, {})"
EVERYTHING = "SELECT count(*), sum(hash(id, p, s, x, l)) FROM db.t"
QUERIES = [
    EVERYTHING,
    "SELECT count(*) FROM db.t",
    "SELECT id, s FROM db.t WHERE id BETWEEN 2995 AND 3015 AND p = 1 ORDER BY id",
]


def pages_and_footer(path):
    footer = pq.read_metadata(path)
    size = path.stat().st_size
    spans = [range(size - footer.serialized_size - 8, size)]
    for group in map(footer.row_group, range(footer.num_row_groups)):
        for chunk in map(group.column, range(group.num_columns)):
            start = chunk.dictionary_page_offset or chunk.data_page_offset
            spans.append(range(start, start + chunk.total_compressed_size))
    return spans


@dataclass
class Victim:
    bergy: Bergy
    kinds: list  # Of each kind of file, all the paths.
    read: dict = field(default_factory=dict)  # By path, the spans of bytes that EVERYTHING needs.

    def __post_init__(self):
        self.whole = bytes_in(self.bergy.warehouse / "db")
        self.answers = [attempt(self.bergy, "sql", "-c", query).stdout for query in QUERIES]

    def has_lost_what_is_read(self, path):
        now = path.read_bytes() if path.exists() else b""
        before = self.whole[path]
        return any(now[at.start : at.stop] != before[at.start : at.stop] for at in self.read.get(path, []))


def create(bergy, table):
    """Returns the data files, delete files, manifests and lists."""
    bergy.sql(f"""CREATE TABLE db.t PARTITION BY (p) {TABLES[table]} AS {ROWS.format(0, 3000)};
                  INSERT INTO db.t {ROWS.format(3000, 6000)};
                  DELETE FROM db.t WHERE id % 5 = 0;
                  UPDATE db.t SET s = 'new' WHERE id % 11 = 0 AND id > 3000""")
    # Names are random, so the files are put in an order that is the same in each run.
    query = """SELECT data_file.file_path FROM db.t.all_entries WHERE status = 1 AND data_file.content {}
               ORDER BY sequence_number, data_file.partition, data_file.record_count"""
    data, deletes = (list(dict.fromkeys(paths(bergy, query.format(content)))) for content in ("= 0", "> 0"))
    manifests = sorted(bergy.warehouse.rglob("*-m*.avro"), key=lambda path: path.stat().st_mtime_ns)
    return [data, deletes, manifests, manifest_lists(bergy)]


@pytest.fixture(scope="module", params=TABLES)
def victim(request, tmp_path_factory):
    bergy = Bergy(tmp_path_factory.mktemp("damage"))
    victim = Victim(bergy, create(bergy, request.param))
    verify(bergy)
    live_manifests = """SELECT path FROM db.t.manifests WHERE added_data_files_count
        + existing_data_files_count + added_delete_files_count + existing_delete_files_count > 0"""
    for path in [
        manifest_lists(bergy)[-1],
        *paths(bergy, live_manifests),
        *paths(bergy, "SELECT file_path FROM db.t.files"),
    ]:
        if path.suffix != ".puffin":
            is_parquet = path.suffix == ".parquet"
            victim.read[path] = pages_and_footer(path) if is_parquet else [range(path.stat().st_size)]
    for vector in bergy.sql("FROM db.t.delete_files WHERE content_offset IS NOT NULL"):
        path = next(path for path in victim.whole if str(path) == vector["file_path"])
        start = vector["content_offset"]
        victim.read.setdefault(path, []).append(range(start, start + vector["content_size_in_bytes"]))
    return victim


def damage(files, how, dice):
    """Returns the files that it changed."""
    path, other = dice.sample(files, 2)
    content = path.read_bytes()
    # Headers and footers are small, and would seldom be hit.
    offset = dice.choice([dice.randrange(len(content)), dice.randrange(-60, 60) % len(content)])
    if how == "flip":
        flip(path, offset, dice.randrange(8))
    elif how == "truncate":
        # An Avro file that ends with a sync marker is a valid, shorter one.
        after_marker = content.find(content[-16:]) + 16
        path.write_bytes(content[: dice.choice([offset, after_marker % len(content)])])
    elif how == "delete":
        path.unlink()
    else:
        path.write_bytes(other.read_bytes())
        other.write_bytes(content)
        return [path, other]
    return [path]


@pytest.mark.parametrize("seed", range(SEEDS))
def test_damage_is_found_and_never_gives_a_wrong_answer(victim, seed, request):
    dice = random.Random(request.node.name)
    how = dice.choice(["flip", "flip", "flip", "truncate", "swap", "delete"])
    damaged = damage(victim.kinds[seed % 4], how, dice)
    try:
        verified = attempt(victim.bergy, "verify", "db.t")
        assert verified.returncode == 5, (how, damaged, verified.stderr)
        blamed = {fault["file"] for fault in json.loads(verified.stdout)["faults"]}
        assert blamed == set(map(str, damaged)), how
        for query, answer in zip(QUERIES, victim.answers, strict=True):
            done = attempt(victim.bergy, "sql", "-c", query)
            if done.returncode == 0:
                assert done.stdout == answer, (how, damaged)
                assert query != EVERYTHING or not any(map(victim.has_lost_what_is_read, damaged)), how
            else:
                assert done.returncode == 1, (how, damaged, done.stderr)
                assert any(path.name in done.stderr for path in damaged), done.stderr
    finally:
        for path in damaged:
            path.write_bytes(victim.whole[path])


@pytest.mark.parametrize("table", TABLES)
def test_damage_to_files_without_a_seal_crashes_nothing(bergy, table):
    """No checksum stands between such bytes and the decoders."""
    kinds = create(bergy, table)
    change_every_file(bergy)
    whole = bytes_in(bergy.warehouse / "db")
    for seed in range(SEEDS // 2):
        damaged = damage(kinds[seed % 4], "flip", random.Random(f"{table} {seed}"))
        assert attempt(bergy, "verify", "db.t").returncode in (0, 5), (seed, damaged)
        assert attempt(bergy, "sql", "-c", EVERYTHING).returncode in (0, 1), (seed, damaged)
        damaged[0].write_bytes(whole[damaged[0]])
