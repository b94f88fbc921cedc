"""A statement as tokens, so that a name is never taken for a text or a comment."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

# As DuckDB has them: anything beyond ASCII is a letter, but for some spaces.
_SPACES = r"\xa0\u2000-\u200f\u202f\u205f\u2060\u3000\ufeff"
_LETTER = rf"(?:[A-Za-z_]|[^\x00-\x7f{_SPACES}])"
_TAG = rf"{_LETTER}(?:{_LETTER}|[0-9])*+"
_TOKEN = re.compile(
    rf"""(?P<space>[ \t\n\r\f\v{_SPACES}]+)
    |(?P<comment>--[^\n\r]*|/\*)
    |(?P<escaped>[eE]'(?:[^'\\]|\\.|'')*+'?|\$(?P<tag>(?:{_TAG})?)\$.*?(?:\$(?P=tag)\$|\Z))
    |(?P<text>'(?:[^']|'')*+'?)
    |(?P<quoted>"(?:[^"]|"")*+"?)
    |(?P<parameter>\$(?:[0-9]+|{_TAG})|\?)
    |(?P<number>[0-9](?:_?[0-9])*+(?:\.[0-9_]*+)?(?:[eE][+-]?[0-9]+)?)
    |(?P<word>{_LETTER}(?:{_LETTER}|[0-9$])*+)
    |(?P<symbol>::|<>|!=|<=|>=|==|.)""",
    re.VERBOSE | re.DOTALL,
)
_COMMENT_MARK = re.compile(r"/\*|\*/")


@dataclass(frozen=True)
class Token:
    # A group's name in `_TOKEN`. A text with escapes, or between dollar signs, is `escaped`.
    kind: str
    source: str
    start: int

    @property
    def name(self) -> str | None:
        """In lower case, if it can name a table or a column."""
        if self.kind == "quoted":
            return self.source[1:-1].replace('""', '"').lower()
        return self.source.lower() if self.kind == "word" else None

    @property
    def word(self) -> str:
        """To compare with a keyword or a symbol."""
        return self.source.lower()

    @property
    def text(self) -> str | None:
        return self.source[1:-1].replace("''", "'") if self.kind == "text" else None


NOTHING = Token("space", "", 0)


def tokens_of(sql: str) -> list[Token]:
    """Without spaces and comments."""
    tokens, position = [], 0
    while match := _TOKEN.match(sql, position):
        position = _comment_end(sql, position) if match[0] == "/*" else match.end()
        if match.lastgroup not in ("space", "comment"):
            tokens.append(Token(str(match.lastgroup), match[0], match.start()))
    return tokens


def _comment_end(sql: str, start: int) -> int:
    """Comments nest."""
    depth = 0
    for mark in _COMMENT_MARK.finditer(sql, start):
        depth += 1 if mark[0] == "/*" else -1
        if not depth:
            return mark.end()
    return len(sql)


def at(tokens: list[Token], index: int) -> Token:
    return tokens[index] if 0 <= index < len(tokens) else NOTHING


def names_in(tokens: Iterable[Token]) -> set[str]:
    return {token.name for token in tokens if token.name}


def selected_names(sql: str) -> list[str]:
    """The result's columns that have plain names, as far as the outermost SELECT spells them out."""
    tokens, names = tokens_of(sql), []
    depth, is_selecting = 0, False
    for index, token in enumerate(tokens):
        depth += (token.word in ("(", "[")) - (token.word in (")", "]"))
        if depth == 0 and token.word in ("select", "from"):
            if is_selecting:
                break
            is_selecting = token.word == "select"
        is_last = at(tokens, index + 1).word in (",", "from", ";", "")
        is_name = at(tokens, index - 1).word in ("as", ".", ",", "select", "distinct")
        if (
            is_selecting
            and depth == 0
            and is_last
            and is_name
            and (token.name or "").isidentifier()
        ):
            names.append(token.source.strip('"'))
    return names


def replaced(sql: str, changes: Mapping[Token, str]) -> str:
    parts, position = [], 0
    for token in sorted(changes, key=lambda token: token.start):
        parts += [sql[position : token.start], changes[token]]
        position = token.start + len(token.source)
    return "".join([*parts, sql[position:]])


def quoted_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def quoted_text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
