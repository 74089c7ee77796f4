"""The pages of the manual, and the code blocks in them. CONTRIBUTING.md says how a block is marked."""

import re
from dataclasses import dataclass

import pytest
from harness import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(
    r"^```(?P<language>\w*)(?P<mark>[^\n]*)\n(?P<code>.*?)^```\n(?:\n```text output\n(?P<output>.*?)^```\n)?",
    re.DOTALL | re.MULTILINE,
)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@dataclass
class Block:
    place: str
    language: str
    mark: str  # What follows the language, such as "not-run=kafka".
    code: str
    output: str | None  # None if the page shows none.

    @property
    def runs(self):
        return self.language in ("sh", "sql", "python") and not self.mark


def blocks(page):
    text = page.read_text()
    found = []
    for match in FENCED.finditer(text):
        line = text.count("\n", 0, match.start()) + 1
        language, mark, code, output = match.groups()
        found.append(Block(f"{page.name}:{line}", language, mark.strip(), code, output))
    return found


def prose(page):
    return FENCED.sub("", page.read_text())
