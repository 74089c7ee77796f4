"""The manual agrees with itself and with the program. tests/python runs its examples."""

import ast
import re
import shlex
import subprocess
from functools import cache

from harness import BERGY, ROOT
from manual import PAGES, blocks, each_page, prose

REASONS = "checkout|server|kafka|s3|postgresql|rest|spark|ray|outline"


@cache
def help_of(*command):
    return subprocess.run([BERGY, *command, "--help"], capture_output=True, text=True, check=True).stdout


def commands():
    return re.findall(r"^  (\w+)", help_of().split("SUBCOMMANDS:")[1].split("Example:")[0], re.MULTILINE)


def flags(*command):
    lines = re.findall(r"^ {2,10}-\S+(?: +--\S+)?", help_of(*command), re.MULTILINE)
    return set(re.findall(r"--?[a-z][a-z-]*", " ".join(lines)))


def links(page):
    """The file and the anchor of each link within the repository."""
    targets = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in targets]


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def calls(program, page):
    """The arguments of each line in the page's shell blocks that starts this program."""
    for block in blocks(page):
        lines = block.code.replace("\\\n", " ").splitlines() if block.language == "sh" and block.mark else []
        for line in lines:
            words = shlex.split(line, comments=True)
            if program in words:
                yield words[words.index(program) + 1 :]


def stripped(code):
    return "\n".join(line.strip() for line in code.splitlines())


@each_page
def test_links_lead_somewhere(page):
    assert [path for path, _ in links(page) if not path.exists()] == []
    assert [
        (path.name, anchor) for path, anchor in links(page) if anchor and anchor not in anchors(path)
    ] == []


def test_the_readme_leads_to_every_page():
    assert set(PAGES[1:]) <= {path for path, _ in links(ROOT / "README.md")}


def test_every_command_has_a_section_with_all_its_flags():
    sections = dict(
        re.findall(r"^### (.*)\n((?:(?!#).*\n)*)", prose(ROOT / "docs/commands.md"), re.MULTILINE)
    )
    assert list(sections) == commands()
    for command, section in sections.items():
        named = set(re.findall(r"--[a-z][a-z-]*", section))
        own = {flag for flag in flags(command) - flags() if flag.startswith("--")}
        # ingest takes nearly all of load's, which are listed once.
        assert own - (flags("load") if command == "ingest" else set()) <= named, command


def test_the_configuration_page_has_every_global_flag_and_table_property():
    page = prose(ROOT / "docs/configuration.md")
    assert [flag for flag in flags() if not re.search(rf"{flag}\b", page)] == []
    rules = re.findall(
        r'^    \{"([\w.-]+)", "', (ROOT / "src/metadata/properties.cc").read_text(), re.MULTILINE
    )
    assert rules and [key for key in rules if f"`{key}" not in page] == []


@each_page
def test_every_flag_in_the_text_exists(page):
    known = flags().union(*map(flags, commands()))
    assert set(re.findall(r"`(--[a-z][a-z-]*)", prose(page))) <= known


@each_page
def test_a_block_is_run_or_says_why_not(page):
    for block in blocks(page):
        if block.language in ("sh", "sql", "python"):
            assert re.fullmatch(f"(not-run=({REASONS}))?", block.mark), block.place
            assert block.output is None or (block.runs and block.language != "python"), block.place
        else:
            assert block.language in ("cpp", "cmake", "yaml", "properties", "text"), block.place
            assert not block.mark and block.output is None, block.place


@each_page
def test_blocks_that_are_not_run_name_real_commands_flags_and_targets(page):
    for words in calls("bergy", page):
        command = next((word for word in words if word in commands()), None)
        assert command and {word for word in words if re.match("--?[a-z]", word)} <= flags(command), words
    targets = set(re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE))
    for words in calls("make", page):
        assert {word for word in words if "=" not in word} <= targets
    for block in blocks(page):
        if block.language == "python":
            ast.parse(block.code, block.place)


@each_page
def test_cpp_is_taken_from_the_example_that_is_built_and_run(page):
    example = stripped((ROOT / "examples/quickstart.cc").read_text())
    for block in blocks(page):
        assert block.language != "cpp" or stripped(block.code) in example, block.place
