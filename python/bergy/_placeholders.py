"""Values in the places of `?` and `$name`. The library binds no parameters, so they become literals."""

import re
from collections.abc import Iterator, Mapping, Sequence

from bergy.errors import ValidationError
from bergy.quoting import literal

Params = Sequence[object] | Mapping[str, object]
"""A value for each `?`, or for each `$name`."""

# Quotes and comments must end where src/base/tokens.cc ends them, or a value could land inside one.
_LETTER = r"A-Za-z_\x80-\U0010ffff"
_TOKEN = re.compile(
    rf"""(?P<text> [eE]'(?:[^'\\]|\\.|'')*+'? | [xX]?'(?:[^']|'')*+'?
                 | (?P<tag>\$(?![0-9])[{_LETTER}0-9]*\$) .*? (?:(?P=tag)|\Z))
       | (?P<comment> --[^\r\n]* | /\*)
       | (?P<place> \? | \$[{_LETTER}0-9]+)
       | "[^"]*"? | `[^`]*`? | [{_LETTER}0-9][{_LETTER}0-9$]* | :: | \S""",
    re.VERBOSE | re.DOTALL,
)
_COMMENT_MARK = re.compile(r"/\*|\*/")


def tokens_of(statement: str) -> Iterator[re.Match[str]]:
    position = 0
    while token := _TOKEN.search(statement, position):
        position = _comment_end(statement, token.start()) if token[0] == "/*" else token.end()
        if not token["comment"]:
            yield token


def _comment_end(statement: str, start: int) -> int:
    depth = 0
    for mark in _COMMENT_MARK.finditer(statement, start):
        depth += 1 if mark[0] == "/*" else -1
        if depth == 0:
            return mark.end()
    return len(statement)


def check_places(statements: Sequence[str], params: Params, frames: Sequence[str]) -> None:
    """That each placeholder has a value, and each value a placeholder."""
    if isinstance(params, str | bytes | bytearray) or not isinstance(params, Sequence | Mapping):
        raise TypeError(f"params is a list for ?, or a dictionary for $name, not {type(params).__name__}")
    places = [token[0] for each in statements for token in tokens_of(each) if token["place"]]
    names, listed = ([*params, *frames], 0) if isinstance(params, Mapping) else (frames, len(params))
    if places.count("?") != listed:
        raise ValidationError(f"the SQL has {places.count('?')} of ?, and params lists {listed} for them")
    for name in names:
        if names.count(name) > 1:
            raise ValidationError(f"{name} is in both params and frames")
        if f"${name}" not in places:
            raise ValidationError(f"{name} is given but not used: write ${name} in the SQL, outside quotes")
    for place in places:
        if place != "?" and place[1:] not in names:
            raise ValidationError(f"nothing is given for {place}: a list fills ?, and a dictionary $name")


def filled(statements: Sequence[str], params: Params, sources: Mapping[str, str]) -> list[str]:
    """`sources` are names with their SQL. The statements have passed `check_places`."""
    named = {name: literal(value) for name, value in params.items()} if isinstance(params, Mapping) else {}
    listed = map(literal, () if isinstance(params, Mapping) else params)
    return [_fill(each, listed, {**named, **sources}) for each in statements]


def _fill(statement: str, listed: Iterator[str], named: Mapping[str, str]) -> str:
    tokens = list(tokens_of(statement))
    pieces, position = [], 0
    for before, token, after in zip([None, *tokens], tokens, [*tokens[1:], None], strict=False):
        if not token["place"]:
            continue
        # SQL joins strings that follow one another, and reads the second by the first one's escapes.
        if before and (before["text"] or before["place"]):
            raise ValidationError(f"{token[0]} cannot come right after a string or another placeholder")
        text = next(listed) if token[0] == "?" else named[token[0][1:]]
        is_cast = after and after[0] == "::"  # Which binds more tightly than a minus sign.
        pieces += [statement[position : token.start()], f" ({text}) " if is_cast else f" {text} "]
        position = token.end()
    return "".join([*pieces, statement[position:]])
