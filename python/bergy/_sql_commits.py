"""Which tables a catalog's SQL has committed to, so that a `Table` can tell that it is behind."""

import re
from itertools import count

_PART = r"(?:(?:`[^`]*`)+|[^\s.,:;`]+)"
_WORD = re.compile(rf"{_PART}(?:\.{_PART})*")


class SqlCommits:
    """Needs no lock: a race with another thread only adds or drops a warning."""

    def __init__(self) -> None:
        self._clock = count()
        self._latest: dict[str, int] = {}

    def now(self) -> int:
        return next(self._clock)

    def note(self, committed: str) -> None:
        """Of a statement's report, which has each table's full name: "inserted 3 rows into db.t"."""
        self._latest.update((word, self.now()) for word in _WORD.findall(committed) if "." in word)

    def has_any_since(self, table: str, moment: int) -> bool:
        return self._latest.get(table, -1) > moment
