"""Which rows a delete file removes, and which ids the others have."""

import ctypes
import os
import struct
from collections import Counter
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from interop.crafted import (
    DELETED,
    EXISTING,
    ID,
    NAME,
    POSITION_COLUMNS,
    Table,
    arrow_schema,
    column,
    ids,
    part,
    struct_of,
    tuples,
)

FORMATS = ["parquet", "orc", "avro"]


def numbered(*numbers, name="a"):
    return [(number, name) for number in numbers]


@pytest.mark.parametrize("format", FORMATS)
def test_keys_reach_only_older_rows_and_positions_their_own_commit_too(bergy, tmp_path, format):
    t = Table(tmp_path)
    t.commit(t.data([(1, "old"), (2, "old")], format=format))
    new = t.data([(1, "new"), (3, "new"), (4, "new")], format=format)
    t.commit(new, t.equalities([(1,), (5,)], format=format), t.positions((new, 1), format=format))
    t.commit(t.data([(5, "newer")], format=format))
    assert tuples(bergy, t) == [(1, "new"), (2, "old"), (4, "new"), (5, "newer")]
    assert bergy.rows("scan", t, "--at", "1") == [{"id": 1, "name": "old"}, {"id": 2, "name": "old"}]


def test_each_key_keeps_the_sequence_number_of_its_own_file(bergy, tmp_path):
    t = Table(tmp_path)
    t.commit(t.data(numbered(1, 2, 3, name="first")))
    t.commit(t.data(numbered(1, 2, 3, name="second")), t.equalities([(1,), (2,), (3,)]))
    t.commit(t.data(numbered(2, name="third")), t.equalities([(2,)]))
    assert tuples(bergy, t) == [(1, "second"), (2, "third"), (3, "second")]


@pytest.mark.parametrize("kind", ["positions", "vector"])
def test_positions_do_not_reach_a_file_that_came_later(bergy, tmp_path, kind):
    t = Table(tmp_path, version=3)
    file = t.data(numbered(1, 2))
    t.commit(*(t.vectors((file, [0])) if kind == "vector" else [t.positions((file, 0))]))
    assert ids(bergy, t.commit(file)) == [1, 2]


def test_a_stated_sequence_number_is_kept_even_if_it_is_zero(bergy, tmp_path):
    t = Table(tmp_path)
    t.commit(t.equalities([(1,), (2,), (3,), (4,)]))
    t.commit(
        t.data(numbered(1), status=EXISTING, sequence_number=0),
        t.data(numbered(2), sequence_number=0),
        t.data(numbered(3), status=EXISTING, sequence_number=1),
        t.data(numbered(4)),
    )
    assert ids(bergy, t) == [3, 4]


def test_files_of_format_1_are_older_than_any_delete(bergy, tmp_path):
    t = Table(tmp_path, version=1)
    t.commit(t.data(numbered(1, 2)))
    t.version, t.manifests[0]["sequence_number"], t.manifests[0]["min_sequence_number"] = 2, 0, 0
    assert ids(bergy, t.commit(t.equalities([(1,)], sequence_number=1))) == [2]


def test_a_delete_file_that_was_removed_deletes_nothing(bergy, tmp_path):
    t = Table(tmp_path)
    file = t.data(numbered(1, 2, 3))
    gone = {"status": DELETED, "sequence_number": 2}
    t.commit(file).commit(t.equalities([(1,)], **gone), t.positions((file, 1), **gone), t.equalities([(3,)]))
    assert ids(bergy, t) == [1, 2]


@pytest.mark.parametrize("kind", ["equalities", "positions", "vectors"])
@pytest.mark.parametrize(("still_deleted", "back"), [([], [1, 2]), ([1, 3], [2]), ([1, 2, 3], [])])
def test_rows_that_lose_their_deletes_are_inserts(bergy, tmp_path, kind, still_deleted, back):
    t = Table(tmp_path, version=3 if kind == "vectors" else 2)
    file = t.data(numbered(0, 1, 2, 3))
    deleting = {
        "equalities": lambda numbers: t.equalities([(n,) for n in numbers]),
        "positions": lambda numbers: t.positions(*((file, n) for n in numbers)),
        "vectors": lambda numbers: t.vectors((file, numbers))[0],
    }[kind]
    first = deleting([1, 2])
    t.commit(file).commit(first).manifests.pop()
    t.commit(first | {"status": DELETED}, *([deleting(still_deleted)] if still_deleted else []))
    for snapshot in t.snapshots[1:]:
        snapshot["parent-snapshot-id"] = snapshot["snapshot-id"] - 1
    changes = bergy.rows("changes", t.save(), "--from", "2", "--carry-overs")
    expected = [("DELETE", 3)] * (3 in still_deleted) + [("INSERT", n) for n in back]
    assert [(row["_change_type"], row["id"]) for row in changes] == expected


SPECS = [[], [part(2)], [part(2, "truncate[1]", id=1001)], [part(2, "zorder", id=1002)], [part(2, "void")]]
PLACES = [(0, []), (1, ["a"]), (1, ["b"]), (1, [None]), (2, ["a"]), (3, ["a"]), (3, ["b"])]


@pytest.mark.parametrize("kind", ["keys", "positions"])
@pytest.mark.parametrize("place", PLACES, ids=str)
def test_deletes_stay_in_their_spec_and_partition_except_unpartitioned_keys(bergy, tmp_path, kind, place):
    t = Table(tmp_path, specs=SPECS[:4])
    files = [
        t.data([(id, (values or ["a"])[0])], spec=spec, partition=values)
        for id, (spec, values) in enumerate(PLACES)
    ]
    where = {"spec": place[0], "partition": place[1]}
    if kind == "keys":
        t.commit(*files).commit(t.equalities([(id,) for id in range(len(files))], **where))
    else:
        t.commit(*files).commit(t.positions(*((file, 0) for file in files), **where))
    is_global = kind == "keys" and place[0] == 0
    assert ids(bergy, t) == [id for id, other in enumerate(PLACES) if other != place and not is_global]


def test_a_spec_of_only_void_fields_is_unpartitioned(bergy, tmp_path):
    t = Table(tmp_path, specs=SPECS)
    t.commit(t.data(numbered(1, 2), spec=1, partition=["a"]))
    assert ids(bergy, t.commit(t.equalities([(1,)], spec=4, partition=[None])), "name = 'a'") == [2]


def test_partitions_match_across_a_promotion(bergy, tmp_path):
    t = Table(tmp_path, [ID, column(2, "n", "int")], [[part(2, type="int")]])
    t.commit(t.data([(1, 7), (2, 7)], partition=[7]))
    t.specs = [[part(2, type="long")]]
    assert ids(bergy, t.evolve(ID, column(2, "n")).commit(t.equalities([(1,)], partition=[7]))) == [2]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    ("key", "gone"), [((None, None), 0), ((None, "a"), 1), ((0, None), 2), ((0, ""), 3), ((0, "a"), 4)]
)
def test_a_null_key_matches_null_and_nothing_else(bergy, tmp_path, format, key, gone):
    keys = [column(3, "n"), NAME]
    t = Table(tmp_path, [ID, *keys])
    t.commit(t.data([(0, None, None), (1, None, "a"), (2, 0, None), (3, 0, ""), (4, 0, "a")]))
    t.commit(t.equalities([key], keys, format=format))
    assert ids(bergy, t) == [id for id in range(5) if id != gone]


def test_the_parts_of_a_key_do_not_run_together(bergy, tmp_path):
    keys = [NAME, column(3, "other", "string")]
    t = Table(tmp_path, [ID, *keys])
    t.commit(t.data([(1, "ab", "c"), (2, "a", "bc"), (3, "c", "ab"), (4, "x", "y")]))
    t.commit(t.equalities([("c", "ab")], keys[::-1]), t.equalities([("x", "y")], keys))
    assert ids(bergy, t) == [2, 3]


@pytest.mark.parametrize(
    "later",
    [
        [ID, NAME],
        [column(2, "renamed", "string"), ID],
        [ID],
        [ID, column(3, "name", "string")],
        [ID, column(2, "other", "string"), column(3, "name", "string")],
    ],
    ids=["unselected", "renamed-and-moved", "dropped", "dropped-and-added-again", "name-taken-over"],
)
def test_keys_are_found_by_field_id(bergy, tmp_path, later):
    t = Table(tmp_path)
    t.commit(t.data([(1, "a"), (2, "b"), (3, None)]))
    t.commit(t.equalities([("b",)], [column(2, "id", "string")]))
    assert ids(bergy, t.evolve(*later)) == [1, 3]


@pytest.mark.parametrize("dropped", [False, True])
def test_a_key_may_be_a_member_of_a_struct(bergy, tmp_path, dropped):
    key, other = column(4, "key"), column(5, "other")
    t = Table(tmp_path, [ID, column(3, "s", struct_of(other, key))])
    t.commit(t.data([(1, {"key": 7}), (2, {"key": 8, "other": 7}), (3, {"other": 7}), (4, None)]))
    t.commit(t.equalities([({"key": 7},), ({"key": None},)], [column(3, "s", struct_of(key))], keys=[4]))
    if dropped:
        t.evolve(ID, column(3, "s", struct_of(other)))
    assert tuples(bergy, t, "id, s.other") == [(2, 7)]


@pytest.mark.parametrize(
    ("types", "stored", "values"),
    [
        (["int", "long"], ["int", "long"], [-1, 2, 3]),
        (["float", "double"], ["float", "double"], [float("nan"), 0.5, 1.5]),
        (["decimal(4,2)", "decimal(30,2)"], [pa.decimal128(4, 2), pa.decimal128(30, 2)], [Decimal(-1), 2, 3]),
    ],
    ids=["int", "float", "decimal"],
)
def test_keys_match_across_a_promotion(bergy, tmp_path, types, stored, values):
    narrow, wide = (column(2, "key", type) for type in stored)
    t = Table(tmp_path, [ID, column(2, "key", types[0])]).evolve(ID, column(2, "key", types[1]))
    t.commit(t.data(enumerate(values), [ID, narrow]), t.data(enumerate(values, 10), [ID, wide]))
    t.commit(t.equalities([values[:1]], [narrow]), t.equalities([values[1:2]], [wide]))
    assert ids(bergy, t) == [2, 12]


@pytest.mark.parametrize(("default", "key", "left"), [(None, None, [2]), (7, None, [1, 2]), (7, 7, [2])])
def test_a_key_that_an_old_file_lacks_is_its_default(bergy, tmp_path, default, key, left):
    added = column(3, "added", **({"initial_default": default} if default else {}))
    t = Table(tmp_path, [ID], version=3)
    t.commit(t.data([(1,)])).evolve(ID, added).commit(t.data([(2, 8)]))
    assert ids(bergy, t.commit(t.equalities([(key,)], [added]))) == left


def test_a_delete_file_without_its_key_is_an_error(bergy, tmp_path):
    t = Table(tmp_path)
    deletes = t.equalities([(1,)], keys=[2])
    t.commit(t.data([(1, None)])).commit(deletes)
    assert deletes["file_path"] in bergy.refuses("scan", t)


def test_a_filter_on_a_delete_files_other_columns_revives_no_row(bergy, tmp_path):
    t = Table(tmp_path)
    t.commit(t.data([(1, "a"), (2, "a"), (3, "b")]))
    bounds = {"lower_bounds": {2: b"z"}, "upper_bounds": {2: b"z"}, "null_value_counts": {2: 0}}
    t.commit(t.equalities([("z", 1)], [NAME, ID], keys=[1], **bounds))
    assert ids(bergy, t, "name = 'a'") == [2]
    assert ids(bergy, t, "name IS NOT NULL AND id < 3") == [2]


def test_position_deletes_may_hold_the_deleted_row(bergy, tmp_path):
    t = Table(tmp_path)
    file = t.data([(1, "a"), (2, "a")])
    columns = [*POSITION_COLUMNS, column(2147483544, "row", struct_of(ID, NAME))]
    t.commit(file).commit(t.data([(file["file_path"], 0, {"id": 1, "name": "a"})], columns, content=1))
    assert ids(bergy, t, "name = 'a'") == [2]


@pytest.mark.parametrize("bounds", ["none", "whole", "shortened"])
def test_one_file_of_positions_spans_data_files(bergy, tmp_path, bounds):
    t = Table(tmp_path)
    names = ["data/a/f.parquet", "data/a/f.parquet.2", "data/b/f.parquet", "data/c/f.parquet"]
    a, a2, b, c = (t.data(numbered(*range(n * 10, n * 10 + 3)), name=name) for n, name in enumerate(names))
    paths = {"whole": [a["file_path"], c["file_path"]], "shortened": [f"{t}/dat", f"{t}/dau"]}.get(bounds, [])
    metrics = {
        name: {POSITION_COLUMNS[0]["id"]: path.encode()}
        for name, path in zip(["lower_bounds", "upper_bounds"], paths, strict=False)
    }
    rows = [(a, 0), (a, 0), (a2, 1), (c, 1), (c, 2), (c, 99)]
    t.commit(a, a2, b, c).commit(t.positions(*rows, options={"row_group_size": 2}, **metrics))
    assert ids(bergy, t) == [1, 2, 10, 12, 20, 21, 22, 30]


@pytest.mark.parametrize(
    ("format", "options"),
    [("parquet", {"row_group_size": 1000}), ("orc", {"stripe_size": 1024}), ("avro", {"block_rows": 1000})],
)
def test_positions_count_the_rows_that_a_filter_skips(bergy, tmp_path, format, options):
    t = Table(tmp_path, version=3)
    file = t.data(numbered(*range(30_000)), format=format, options=options)
    t.commit(file).commit(*t.vectors((file, [0, 25_000, 25_002])))
    found = tuples(bergy, t, "id, _pos, _row_id", "id BETWEEN 24999 AND 25003")
    assert found == [(id, id, id) for id in (24_999, 25_001, 25_003)]


@pytest.mark.parametrize("bare", [False, True])
def test_a_vector_replaces_the_position_deletes_of_its_file_alone(bergy, tmp_path, bare):
    t = Table(tmp_path, version=3)
    a, b, c = (t.data(numbered(n, n + 1, n + 2)) for n in (10, 20, 30))
    t.commit(a, b, c).commit(t.positions((a, 0), (b, 0)), t.equalities([(12,)]))
    t.commit(*t.vectors((a, [1]), (c, [0, 2]), bare=bare))
    assert ids(bergy, t) == [10, 21, 22, 31]


def test_a_vector_that_fails_its_checksum_is_an_error(bergy, tmp_path):
    t = Table(tmp_path, version=3)
    file = t.data(numbered(1, 2, 3))
    (vector,) = t.vectors((file, [0]), bare=True)
    path = Path(vector["file_path"])
    path.write_bytes(path.read_bytes()[:-6] + b"\x01" + path.read_bytes()[-5:])
    assert str(path) in bergy.refuses("scan", t.commit(file, vector))


def test_row_ids_count_pruned_files_and_deleted_rows_but_not_deleted_entries(bergy, tmp_path):
    t = Table(tmp_path, specs=[[part(2)]], version=3)
    t.next_row_id = 100
    in_a = {"partition": ["a"]}
    first = t.data(numbered(1, 2), **in_a)
    t.commit(
        t.data(numbered(7, 8, 9, name="b"), partition=["b"]),
        t.data(numbered(0, 0), status=DELETED, sequence_number=0, **in_a),
        t.data(numbered(3), status=EXISTING, sequence_number=0, first_row_id=50, **in_a),
        first,
    )
    t.commit(*t.vectors((first, [0]), **in_a), t.data(numbered(4), **in_a))
    found = tuples(bergy, t, "id, _row_id, _last_updated_sequence_number", "name = 'a'")
    assert found == [(2, 104, 1), (3, 50, 0), (4, 106, 2)]


@pytest.mark.parametrize("format", FORMATS)
def test_stored_row_ids_win_and_null_ones_are_inherited(bergy, tmp_path, format):
    lineage = [column(2147483540, "_row_id"), column(2147483539, "_last_updated_sequence_number")]
    t = Table(tmp_path, [ID], version=3)
    t.next_row_id = 100
    t.commit().commit(t.data([(1, 5, 1), (2, 6, None), (3, None, None)], [ID, *lineage], format=format))
    select = "id, _row_id, _last_updated_sequence_number"
    assert tuples(bergy, t, select) == [(1, 5, 1), (2, 6, 2), (3, 102, 2)]
    assert tuples(bergy, t, select, "_row_id > 100") == [(3, 102, 2)]


def test_each_delete_file_is_opened_once(bergy, tmp_path):
    t = Table(tmp_path)
    files = [t.data(numbered(n, n + 1, n + 2)) for n in range(0, 30, 3)]
    keys = t.equalities([(n,) for n in range(1, 30, 3)], name="deletes/keys")
    t.commit(*files).commit(keys, t.positions(*((file, 0) for file in files), name="deletes/positions"))
    libc = ctypes.CDLL(None)
    # Closes are watched too, or inotify would merge one file's opens.
    opened, closed = 0x20, 0x10
    with open(libc.inotify_init1(os.O_NONBLOCK), "rb", buffering=0) as watch:
        assert libc.inotify_add_watch(watch.fileno(), bytes(tmp_path / "deletes"), opened | closed) > 0
        assert sorted(row["id"] for row in bergy.rows("scan", t)) == list(range(2, 30, 3))
        events = struct.iter_unpack("iIII16s", watch.read(1 << 16))
    opens = Counter(name.rstrip(b"\0") for _, mask, _, _, name in events if mask == opened)
    assert opens == {b"keys": 1, b"positions": 1}


@pytest.mark.memory
def test_keys_far_beyond_the_memory_limit(bergy, tmp_path):
    def rows(numbers):
        numbers = pa.array(numbers)
        names = pc.utf8_lpad(numbers.cast(pa.string()), 200, "k")
        return pa.table([numbers, names], schema=arrow_schema([ID, NAME]))

    t = Table(tmp_path)
    small_groups = {"options": {"row_group_size": 20_000}}
    t.commit(t.data(rows(range(0, 4_000_000, 25)), **small_groups))
    for start in range(0, 4_000_000, 500_000):  # 400 MB of keys
        keys = rows(range(start, start + 500_000, 2)).select(["name"])
        t.commit(t.equalities(keys, [NAME], **small_groups))
    done, peak = bergy.measure("--memory-limit", "150MB", "--format", "csv", "scan", t, "--select", "id")
    assert done.returncode == 0, done.stderr
    _, *left, _ = done.stdout.split()
    assert sorted(map(int, left)) == list(range(25, 4_000_000, 50))
    assert peak < 150_000_000
