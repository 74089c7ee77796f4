"""Tables of text for notebooks."""

from collections.abc import Iterable, Sequence
from html import escape

_LONGEST_CELL = 200


def _cell(tag: str, text: object) -> str:
    shown = str(text)
    if len(shown) > _LONGEST_CELL:
        shown = shown[:_LONGEST_CELL] + "…"
    return f'<{tag} style="text-align: left">{escape(shown)}</{tag}>'


def html_table(header: Sequence[str], rows: Iterable[Sequence[object]], caption: str = "") -> str:
    head = "".join(_cell("th", name) for name in header)
    body = "".join("<tr>" + "".join(_cell("td", value) for value in row) + "</tr>" for row in rows)
    title = f"<p>{escape(caption)}</p>" if caption else ""
    return f"{title}<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
