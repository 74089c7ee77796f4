"""Random statements against a list of rows in Python. A failing seed replays."""

import json
import os
import random
from collections import Counter

import pytest
from row_modes import LINEAGE_MODES, MODES, stored_as

SEEDS = range(int(os.environ.get("ROW_CHANGE_SEEDS", "2")))
COLUMNS = "id INT, k STRING, x DOUBLE, p STRUCT<a: INT, l: ARRAY<INT>>"
KEYS = ["a", "ab", "b", "", None]
NUMBERS = [-2, 0, 1, 7, "NaN", None]
LAYOUTS = {
    "k": lambda row: row["k"],
    "truncate(10, id)": lambda row: row["id"] // 10,
    "x": lambda row: row["x"],
}


def literal(value):
    return "NULL" if value is None else repr(value)


def values(rows):
    def struct(p):
        if p is None:
            return "NULL::STRUCT(a INT, l INT[])"
        return f"named_struct('a', {literal(p['a'])}::INT, 'l', {p['l']}::INT[])"

    cells = (
        f"({r['id']}, {literal(r['k'])}::STRING, {literal(r['x'])}::DOUBLE, {struct(r['p'])})" for r in rows
    )
    return f"(VALUES {', '.join(cells)}) s(id, k, x, p)"


def rank(x):
    """NaN is above every number, and equal to itself."""
    return float("inf") if x == "NaN" else x


def bag(rows):
    def text(row):
        return json.dumps(
            [row["id"], row["k"], row["x"] if row["x"] in (None, "NaN") else int(row["x"]), row["p"]]
        )

    return Counter(map(text, rows))


class Model:
    """Each operation changes `rows` and gives the statement that should do the same."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.rows = []
        self.layout = []

    def fresh(self):
        pick = self.random.choice
        structs = [None, {"a": None, "l": []}, {"a": 1, "l": [1, 2]}, {"a": 5, "l": [3]}]
        ids = self.random.sample(range(30), self.random.randint(1, 9))
        return [{"id": n, "k": pick(KEYS), "x": pick(NUMBERS), "p": pick(structs)} for n in ids]

    def condition(self, t="", depth=0):
        """SQL, and a function that gives True, False or None."""
        n, k, x = self.random.randrange(30), self.random.choice(KEYS[:-1]), self.random.choice(NUMBERS[:-1])
        if depth < 2 and self.random.random() < 0.4:
            (a, first), (b, second) = self.condition(t, depth + 1), self.condition(t, depth + 1)

            def connect(decisive):
                def test(row):
                    both = [first(row), second(row)]
                    return decisive if decisive in both else None if None in both else not decisive

                return test

            negated = (f"NOT ({a})", lambda row: None if first(row) is None else not first(row))
            return self.random.choice(
                [(f"({a} AND {b})", connect(False)), (f"({a} OR {b})", connect(True)), negated]
            )

        def on(column, test):
            return lambda row: None if row[column] is None else test(row[column])

        double = f"{literal(x)}::DOUBLE"
        return self.random.choice(
            [
                (f"{t}id < {n}", on("id", lambda v: v < n)),
                (f"{t}id % 3 = {n % 3}", on("id", lambda v: v % 3 == n % 3)),
                (f"{t}id NOT IN ({n}, NULL)", on("id", lambda v: False if v == n else None)),
                (f"{t}id BETWEEN {n} AND {n + 9}", on("id", lambda v: n <= v <= n + 9)),
                (f"{t}k = '{k}'", on("k", lambda v: v == k)),
                (f"{t}k <> '{k}'", on("k", lambda v: v != k)),
                (f"{t}k NOT IN ('{k}', 'b')", on("k", lambda v: v not in (k, "b"))),
                (f"{t}k LIKE 'a%'", on("k", lambda v: v.startswith("a"))),
                (f"{t}k IS NULL", lambda row: row["k"] is None),
                (f"{t}k <=> '{k}'", lambda row: row["k"] == k),
                (f"{t}x > {double}", on("x", lambda v: rank(v) > rank(x))),
                (f"{t}x <= {double}", on("x", lambda v: rank(v) <= rank(x))),
                (f"{t}x <> {double}", on("x", lambda v: v != x)),
                (f"{t}x = {double}", on("x", lambda v: v == x)),
                (f"isnan({t}x)", on("x", lambda v: v == "NaN")),
                (f"{t}p IS NULL", lambda row: row["p"] is None),
                (f"{t}p.a IS NULL", lambda row: row["p"] is None or row["p"]["a"] is None),
                (f"{t}p.a > 2", on("p", lambda p: None if p["a"] is None else p["a"] > 2)),
            ]
        )

    def assignment(self):
        k, x, a = self.random.choice(KEYS), self.random.choice(NUMBERS), self.random.randrange(6)
        return self.random.choice(
            [
                (f"k = {literal(k)}", lambda row: row | {"k": k}),
                (
                    f"x = {literal(x)}::DOUBLE, id = 29 - t.id",
                    lambda row: row | {"x": x, "id": 29 - row["id"]},
                ),
                (f"p.a = {a}", lambda row: row | {"p": {"a": a, "l": row["p"] and row["p"]["l"]}}),
                ("p = NULL", lambda row: row | {"p": None}),
            ]
        )

    def insert(self):
        new = self.fresh()
        self.rows += new
        return f"INSERT INTO db.t FROM {values(new)}"

    def delete(self):
        where, test = self.condition()
        self.rows = [row for row in self.rows if not test(row)]
        return f"DELETE FROM db.t WHERE {where}"

    def update(self):
        (where, test), (assignment, change) = self.condition(), self.assignment()
        self.rows = [change(row) if test(row) else row for row in self.rows]
        return f"UPDATE db.t t SET {assignment} WHERE {where}"

    def replace_where(self):
        (where, test), new = self.condition(), self.fresh()
        self.rows = [row for row in self.rows if not test(row)] + new
        return f"INSERT INTO db.t REPLACE WHERE {where} SELECT * FROM {values(new)}"

    def overwrite(self):
        new, mode = self.fresh(), self.random.choice(["static", "dynamic", "dynamic", "dynamic"])

        def partition(row):
            return [LAYOUTS[field](row) for field in self.layout if mode == "dynamic"]

        self.rows = [row for row in self.rows if partition(row) not in map(partition, new)] + new
        return (
            f"SET spark.sql.sources.partitionOverwriteMode = {mode}; INSERT OVERWRITE db.t FROM {values(new)}"
        )

    def evolve(self):
        field = self.random.choice(list(LAYOUTS))
        verb = "DROP" if field in self.layout else "ADD"
        (self.layout.remove if field in self.layout else self.layout.append)(field)
        return f"ALTER TABLE db.t {verb} PARTITION FIELD {field}"

    def clauses(self, when):
        chosen = []
        for _ in range(self.random.randint(0, 2)):
            (where, test), (assignment, change) = self.condition("t."), self.assignment()
            actions = [
                ("DELETE", lambda row, _: []),
                (f"UPDATE SET {assignment}", lambda row, _, f=change: [f(row)]),
            ]
            actions += [("UPDATE SET *", lambda _, source: [source])] * (when == "MATCHED")
            action, apply = self.random.choice(actions)
            chosen.append((f"WHEN {when} AND {where} THEN {action}", test, apply))
        return chosen

    def merge(self):
        key = self.random.choice([["id"], ["id"], ["id", "k"], ["x"], ["k"]])
        source = list({str([row[c] for c in key]): row for row in self.fresh()}.values())
        matched, unmatched = (
            self.clauses("MATCHED"),
            self.clauses("NOT MATCHED BY SOURCE") * self.random.randint(0, 1),
        )
        where, inserts = self.condition("s.")

        def joins(a, b):
            return all(a[column] is not None and a[column] == b[column] for column in key)

        rows = [new for new in source if inserts(new) and not any(joins(row, new) for row in self.rows)]
        for row in self.rows:
            partner = next((new for new in source if joins(row, new)), None)
            fitting = (
                apply(row, partner) for _, test, apply in (matched if partner else unmatched) if test(row)
            )
            rows += next(fitting, [row])
        self.rows = rows
        on = " AND ".join(f"t.{column} = s.{column}" for column in key)
        clauses = (
            [c[0] for c in matched]
            + [f"WHEN NOT MATCHED AND {where} THEN INSERT *"]
            + [c[0] for c in unmatched]
        )
        return f"MERGE INTO db.t t USING (FROM {values(source)}) s ON {on} {' '.join(clauses)}"

    def step(self):
        often = [self.insert, self.delete, self.update, self.merge]
        return self.random.choice([*often, *often, self.replace_where, self.overwrite, self.evolve])()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("mode", MODES | LINEAGE_MODES)
def test_statements_do_what_the_model_does(bergy, mode, seed):
    model = Model(f"{mode} {seed}")
    file_format = model.random.choice(["parquet", "parquet", "orc", "avro"])
    settings = {"write.format.default": file_format, "commit.manifest.min-count-to-merge": 4}
    bergy.sql(f"CREATE TABLE db.t ({COLUMNS}) {stored_as(mode, settings)}")
    for _ in range(8):
        script, expected = ["BEGIN"] * (model.random.random() < 0.3), []
        for step in range(5):
            script += [model.step(), f"SELECT {step} AS step, * FROM db.t"]
            expected.append((script[-2], bag(model.rows)))
        script += ["COMMIT"] * (script[0] == "BEGIN")
        seen = bergy.rows("--set", "fsync=false", "sql", "-c", ";\n".join(script))
        for step, (statement, rows) in enumerate(expected):
            assert bag(row for row in seen if row["step"] == step) == rows, statement
    assert bag(bergy.rows("scan", "db.t")) == bag(model.rows)

    for options in ([], ["--carry-overs"], ["--key", "id"]):
        changes = bergy.rows("changes", "db.t", *options)
        gone = bag(row for row in changes if row["_change_type"] in ("DELETE", "UPDATE_BEFORE"))
        came = bag(row for row in changes if row["_change_type"] in ("INSERT", "UPDATE_AFTER"))
        assert came == gone + bag(model.rows), options
    if mode in LINEAGE_MODES:
        assert bergy.value("SELECT count(DISTINCT _row_id) FROM db.t") == len(model.rows)
    totals = "SELECT summary['total-records']::INT FROM db.t.snapshots JOIN db.t.refs USING (snapshot_id)"
    assert bergy.value(totals) == bergy.value("SELECT coalesce(sum(record_count), 0) FROM db.t.data_files")
