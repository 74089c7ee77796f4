"""Each page's examples run, in order and in an empty folder, and print what the page shows."""

import re
import shlex
import subprocess
import sys

import pytest
from harness import BERGY, environment
from manual import PAGES, Block, blocks

# Pages show what a terminal would, and on a terminal the usual format is a table.
SHELL_START = f"""set -euo pipefail
bergy() {{
  [[ " $* " == *" --format "* ]] || set -- --format table "$@"
  {shlex.quote(str(BERGY.resolve()))} "$@"
}}
"""
REMOTE = re.compile(r"\b(?!sqlite|file)\w+://|\bglue:|\bbergy\b.* serve\b")
CHANGING = [
    (r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}(-\d{5})?", "UUID"),
    (r"\d{12,}", "ID"),
    (r"20(?!24)\d\d-\d\d-\d\d[ T][\d:.]+", "TIME"),  # The examples' own rows are all from 2024.
    (r"[\d.]+ [kMG]?B\b", "SIZE"),
    (r"--+", "--"),
]


def masked(output):
    """The words of each line, without what differs from one run to the next."""
    for pattern, stand_in in CHANGING:
        output = re.sub(pattern, stand_in, output)
    return [" ".join(line.split()) for line in output.splitlines()]


def steps(page):
    """Python blocks that follow one another are one program. A comment after a print is its output."""
    joined = []
    for block in filter(lambda block: block.runs, blocks(page)):
        if joined and joined[-1].language == block.language == "python":
            joined[-1].code += block.code
        else:
            joined.append(block)
    for step in joined:
        if step.language == "python":
            step.output = "\n".join(re.findall(r"^ *print\(.*  # (.*)$", step.code, re.MULTILINE))
    return joined


def run(step, folder):
    """What the step prints, on standard output and error together."""
    assert not REMOTE.search(step.code), f"{step.place} needs or starts a server, so mark it not-run"
    command = {
        "sh": ["bash", "-c", SHELL_START + step.code],
        "sql": [BERGY.resolve(), "--format", "table", "sql", "-c", step.code],
        "python": [sys.executable, "-c", step.code],
    }[step.language]
    # The catalogs that are configured for whoever runs the tests must stay out of reach.
    env = {name: value for name, value in environment().items() if not name.upper().startswith("PYICEBERG")}
    done = subprocess.run(
        command,
        cwd=folder,
        env=env | {"HOME": str(folder), "LC_ALL": "C"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        check=False,
        timeout=600,
    )
    assert done.returncode == 0, f"{step.place}: {done.stdout}"
    return done.stdout


@pytest.mark.parametrize("page", list(filter(steps, PAGES)), ids=lambda page: page.name)
def test_a_pages_examples_print_what_it_shows(page, tmp_path):
    for step in steps(page):
        printed = run(step, tmp_path)
        if step.output is not None:
            assert masked(printed) == masked(step.output), step.place


def test_masks_hide_ids_times_and_sizes_but_no_value():
    line = "snapshot  {} at 2031-02-03 04:05:{}+00:00, {}: 3 rows of 2024-01-15 10:00:00"
    one = line.format(339821446240791879, "06.789", "805 B")
    assert masked(one) == masked(line.format(5149982117775589841, "07", "1.6 kB"))
    assert masked(one) != masked(one.replace("3 rows", "4 rows"))
    assert masked(one) != masked(one.replace("10:00:00", "11:00:00"))


def test_an_unmarked_block_that_names_a_server_is_not_run(tmp_path):
    with pytest.raises(AssertionError, match="mark it not-run"):
        run(Block("here", "sh", "", "touch ran # s3://bucket", None), tmp_path)
    assert not (tmp_path / "ran").exists()
