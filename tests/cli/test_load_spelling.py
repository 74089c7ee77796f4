"""Text as people save it gives the same table as a clean file, or a message that names the option."""

import csv
import datetime
import io
import random
import re
import subprocess
from decimal import Decimal

import pytest
from harness import environment


@pytest.fixture
def file(tmp_path):
    def write(content, name="t.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


def values(bergy):
    """Of the column v, with dates and numbers as text."""
    return [None if row["v"] is None else str(row["v"]) for row in bergy.rows("scan", "db.t")]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("k;v\na;1234,5\nb;1.234,5\nc;1.234\nd;1,234\n", ["1234.5", "1234.5", "1234.0", "1.234"]),
        ('k,v\na,"1,234"\nb,"1,234.5"\n', ["1234.0", "1234.5"]),
        ("k;v\na;1'234.5\nb;1.234\n", ["1234.5", "1.234"]),
        ("k;v\na;1\u202f234,5\nb;\u22122,5\n", ["1234.5", "-2.5"]),
        ("k;v\n2,5;1.234\n", ["1234"]),
        ("k,v\na,1.234\n", ["1.234"]),
        ('k,v\na,"1,5"\n', ["1,5"]),
        ("v\n007\n12\n", ["007", "12"]),
        ("v\n+4930123\n", ["+4930123"]),
        ("v\n9007199254740993\n0.5\n", ["9007199254740993.0", "0.5"]),
        (f"v\n{'1' * 45}\n", ["1" * 45]),
        ("v\n01/02/2024\n15/01/2024\n", ["2024-02-01", "2024-01-15"]),
        ("v\n01/02/2024\n1/15/2024\n", ["2024-01-02", "2024-01-15"]),
        ("k,v\n15/01/2024,01/02/2024\n", ["2024-02-01"]),
        ("k,v\n15/01/2024,01/02/2024\n16/01/2024,01/15/2024\n", ["2024-01-02", "2024-01-15"]),
        ("v\n01.02.2024\n", ["2024-02-01"]),
        ("k,v\n01/15/2024,01.02.2024\n", ["2024-02-01"]),
        ('v\n15 Jan 2024\n"January 15, 2024"\n2024/1/15\n', ["2024-01-15"] * 3),
        ("v\n1/15/2024 12:04 AM\n1/15/2024 12:04 PM\n", ["2024-01-15T00:04:00", "2024-01-15T12:04:00"]),
    ],
)
def test_what_a_file_settles_by_itself(bergy, file, content, expected):
    bergy.run("load", "db.t", file(content))
    assert values(bergy) == expected


@pytest.mark.parametrize(
    ("cell", "option", "readings"),
    [
        ("1,234", "--decimal", {"point": "1234", "comma": "1.234"}),
        ("1.234", "--decimal", {"point": "1.234", "comma": "1234"}),
        ("01/02/2024", "--date-order", {"dmy": "2024-02-01", "mdy": "2024-01-02"}),
        ("01/02/03", "--date-order", {"dmy": "2003-02-01", "mdy": "2003-01-02", "ymd": "2001-02-03"}),
        ("15-Jan-69", "--date-order", {"dmy": "1969-01-15"}),
    ],
)
def test_what_is_in_doubt_names_the_option_that_settles_it(bergy, file, cell, option, readings):
    path = file(f"k;v\na;\nb;{cell}\n")
    message = bergy.refuses("load", "db.t", path)
    assert f"line 3, column v: '{cell}' is ambiguous" in message
    assert option in message
    for choice, expected in readings.items():
        bergy.run("load", f"db.{choice}", path, option, choice)
        assert str(bergy.rows("scan", f"db.{choice}")[1]["v"]) == expected


def test_a_clue_far_down_the_file_counts(bergy, file):
    bergy.run("load", "db.t", file("d;n\n" + "01/02/2024;1.234\n" * 100_000 + "01/13/2024;0,5\n"))
    assert bergy.sql("SELECT min(d) AS d, max(n) AS n FROM db.t") == [{"d": "2024-01-02", "n": 1234}]


@pytest.mark.parametrize(
    ("kind", "cell", "options", "expected"),
    [
        ("decimal(9,2)", "(1.234,5)", [], "-1234.50"),
        ("int", "12-", [], "-12"),
        ("string", "1234", [], "1234"),
        ("date", "20240115", [], "2024-01-15"),
        ("date", "15.01.24", ["--date-order=dmy"], "2024-01-15"),
        ("timestamptz", "1705320000.5", ["--epoch=s"], "2024-01-15T12:00:00.500+00:00"),
        ("timestamptz", "1705320000000", ["--epoch=ms"], "2024-01-15T12:00:00+00:00"),
        ("timestamptz", "-1", ["--epoch=us"], "1969-12-31T23:59:59.999999+00:00"),
        ("timestamptz", "1000", ["--epoch=ns"], "1970-01-01T00:00:00.000001+00:00"),
        ("timestamptz", "15.07.2024 12:00", ["--timezone=Europe/Berlin"], "2024-07-15T10:00:00+00:00"),
    ],
)
def test_a_column_of_a_given_type(bergy, file, kind, cell, options, expected):
    bergy.run("load", "db.t", file(f"k;v\na;{cell}\n"), "--type", f"v={kind}", *options)
    assert values(bergy) == [expected]


@pytest.mark.parametrize(
    ("kind", "cell", "options", "message"),
    [
        ("long", "1.23457E+15", [], "is what a spreadsheet leaves of a long number"),
        ("long", "1,23457E+15", [], "is what a spreadsheet leaves of a long number"),
        ("double", "9007199254740993", [], "would be rounded"),
        ("double", "1.5", ["--decimal=comma"], "is not a number with a decimal comma"),
        ("date", "15/01/2024", ["--date-order=mdy"], "is not a date in the order mdy"),
        ("date", "30/02/2024", [], "is not a valid date"),
        ("timestamp", "1705320000", [], "is a number, not a timestamp"),
        ("timestamp", "1705320000000", ["--epoch=s"], "is no time from year 0 to 9999"),
    ],
)
def test_a_cell_that_does_not_fit_is_named(bergy, file, kind, cell, options, message):
    refusal = bergy.refuses("load", "db.t", file(f"k;v\na;{cell}\n"), "--type", f"v={kind}", *options)
    assert f"line 2, column v: '{cell}' {message}" in refusal


@pytest.mark.parametrize(
    ("title", "line"),
    [("Sales\n", 2), ("Sales;\n;\n", 3), ("Sales, by region\nPrinted;15.01.2024\n\n", 4)],
)
def test_a_title_is_passed_over_with_a_warning(bergy, file, title, line):
    done = bergy.run("load", "db.t", file(title + "k;v;w\na;1;x\nb;2;y\n"))
    assert f"line {line} is taken for the header" in done.stderr
    assert values(bergy) == ["1", "2"]


def test_a_title_above_words_needs_the_option_or_the_table(bergy, file):
    path = file("Staff\nk,v\nAnn,Rome\n")
    assert "--skip-lines" in bergy.refuses("load", "db.t", path)
    bergy.run("load", "db.t", path, "--skip-lines=1")
    bergy.run("load", "db.t", path)
    assert values(bergy) == ["Rome", "Rome"]


def test_empty_rows_are_left_out_unless_they_are_asked_for(bergy, file):
    path = file("k,v\na,1\n\n,\nb,2\n")
    assert "1 empty row left out; --keep-empty-rows" in bergy.run("load", "db.t", path).stderr
    assert values(bergy) == ["1", "2"]
    bergy.run("load", "db.t", path, "--overwrite", "--keep-empty-rows")
    assert values(bergy) == ["1", None, "2"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize(("name", "text"), [("t.csv", "v\nZoë 5 €\n"), ("t.json", '{"v": "Zoë 5 €"}')])
def test_encodings_are_recognized(bergy, file, encoding, name, text):
    done = bergy.run("load", "db.t", file(text.encode(encoding), name))
    assert ("--encoding" in done.stderr) == (encoding == "cp1252")
    assert values(bergy) == ["Zoë 5 €"]


@pytest.mark.parametrize(("encoding", "word"), [("windows-1251", "Москва"), ("shift_jis", "東京都港区")])
def test_other_encodings_need_the_option(bergy, file, encoding, word):
    path = file(f"v\n{word}\n".encode(encoding))
    assert re.search("line 2: .* --encoding", bergy.refuses("load", "db.t", path))
    bergy.run("load", "db.t", path, "--encoding", encoding)
    assert values(bergy) == [word]


@pytest.mark.parametrize(
    ("content", "expected", "warning"),
    [
        ('Report 5" disks\nk;v\na;1\nb;2\n', ["1", "2"], "line 2 is taken for the header"),
        ("Sales, January\n\nk,v\na,1\nb,2\n", ["1", "2"], "line 3 is taken for the header"),
        ("k,v\na,x\nk,v\nb,y\n", ["x", "y"], "line 3 repeats the header"),
        ("k;v\n1,5;192.168.100.200\n", ["192.168.100.200"], "column v is kept as text"),
    ],
)
def test_what_is_easily_misread_is_read_right_with_a_warning(bergy, file, content, expected, warning):
    assert warning in bergy.run("load", "db.t", file(content)).stderr
    assert values(bergy) == expected


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("Ann,1\nBob,2\n", [], "line 1: '1' looks like data"),
        ("v\n13/01/2024\n01/14/2024\n", [], "--date-order says which are right"),
        ("v\nMain St, Springfield\nHigh St,12\n", ["--skip-lines=0"], "line 2 has 2 cells"),
        ('{"v": 1.234}', ["--decimal=comma", "--type=v=int"], "'1.234' would be rounded"),
    ],
)
def test_what_is_easily_misread_is_refused(bergy, file, content, options, message):
    assert message in bergy.refuses("load", "db.t", file(content, "t.txt"), *options)


def test_leading_zeros_are_not_lost_without_a_warning(bergy, file):
    bergy.sql("CREATE TABLE db.t (v INT)")
    assert "'007' loses its leading zeros" in bergy.run("load", "db.t", file("v\n007\n")).stderr


DATE_STYLES = ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y"]
# What parts thousands, and the decimal mark.
NUMBER_STYLES = [("", "."), (",", "."), ("'", "."), ("", ","), (".", ","), ("\u00a0", ",")]
WORDS = ["Zoë", "a,b", "a;b", "a|b", "a\tb", 'say "hi"', "two\nlines", "O'Hara", "5 € each", None]


def random_rows(chance):
    return [
        {
            "name": chance.choice(WORDS) if n else "first",
            "zip": f"{chance.randrange(10_000):05}",
            "id": chance.randrange(10 ** chance.choice([2, 18, 25])),
            "amount": Decimal(chance.randrange(-(10**7), 10**7) * 10 + 5).scaleb(-chance.choice([2, 3, 5])),
            "day": datetime.date(2024, chance.randint(1, 12), chance.randint(1, 20)),
        }
        for n in range(chance.randint(1, 5))
    ]


def random_file(chance, rows):
    """The rows in some dialect, and the options that would describe it."""
    delimiter, date_style = chance.choice(",;\t|"), chance.choice(DATE_STYLES)
    # Between commas a decimal comma makes text, by design.
    grouping, mark = chance.choice(NUMBER_STYLES[:3] if delimiter == "," else NUMBER_STYLES)
    names = chance.sample(list(rows[0]), len(rows[0]))
    padding = [""] * len(names)
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator=chance.choice(["\n", "\r\n"]))
    writer.writerows(chance.choice([[], [["Report"]], [["Report"], []], [["Report", *padding[1:]], padding]]))
    writer.writerow(map(chance.choice([str.lower, str.upper, str.title]), names))
    for row in rows:
        amount = f"{row['amount']:,}".translate({ord(","): grouping, ord("."): mark})
        cells = row | {"amount": amount, "day": row["day"].strftime(date_style)}
        writer.writerow(cells[name] for name in names)
        writer.writerows(chance.choice([[], [], [[]], [padding]]))
    content = text.getvalue().encode(chance.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    return content, {
        "--decimal": "point" if mark == "." else "comma",
        "--date-order": "mdy" if date_style.startswith("%m") else "dmy",
    }


@pytest.mark.parametrize("seed", range(40))
def test_any_dialect_gives_the_same_table_or_names_an_option(bergy, file, seed):
    chance = random.Random(seed)
    rows = random_rows(chance)
    content, options = random_file(chance, rows)
    if seed % 2:
        bergy.sql("CREATE TABLE db.t (name STRING, zip STRING, id DECIMAL(38,0), amount DOUBLE, day DATE)")
    command = bergy.command("load", "db.t", file(content), "--set", "fsync=false")
    while True:
        done = subprocess.run(command, capture_output=True, text=True, env=environment(), check=False)
        if done.returncode == 0:
            break
        named = [option for option in options if option in done.stderr]
        assert named, done.stderr
        assert re.search(r"line \d+, column \w+: '.+' is ambiguous", done.stderr)
        command += [named[0], options.pop(named[0])]
    loaded = [{name.lower(): value for name, value in row.items()} for row in bergy.rows("scan", "db.t")]
    assert loaded == [row | {"day": row["day"].isoformat()} for row in rows]
