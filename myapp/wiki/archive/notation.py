"""Finds and writes pieces of Markdown, and leaves the rest of a text exactly as it is."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence

# Where an export keeps images and attachments, each in a folder of its own.
FILES_FOLDER = "_files"

_CODE = r"(?P<code>(?s:```.*?```|~~~.*?~~~)|`[^`\n]*`)"
_PLAIN_ADDRESS = r"(?:[^\s()]|\([^\s()]*\))"
# Notion cuts long names, which can leave a bracket open, and ends each with an id.
_NOTION_ADDRESS = rf"[^\s\[\]]{{0,1000}}%20[0-9a-f]{{32}}{_PLAIN_ADDRESS}*+(?=\))"
_ADDRESS = (
    r"(?P<lead>(?:!\[[^\[\]\n]*+)?\]\( *|^ {0,3}\[(?!\^)[^\[\]\n]+\]: *)"
    rf"(?P<address><[^<>\n]*>|{_NOTION_ADDRESS}|{_PLAIN_ADDRESS}+)"
)


def outside_code(pattern: str) -> Callable[[Callable[[re.Match[str]], str], str], str]:
    """Like the pattern's `sub`, but code is passed over."""
    either = re.compile(f"{pattern}|{_CODE}", re.MULTILINE)
    return lambda replace, text: either.sub(lambda found: found["code"] or replace(found), text)


_replace_addresses = outside_code(_ADDRESS)
_replace_page_links = outside_code(
    r"(?<![!\\])\[(?P<words>(?:\\.|[^\[\]\\\n])*+)\]\((?P<page>/wiki/pag_[0-9a-f]+)\)"
)


def rewrite_links(
    content: str,
    new_address: Callable[[str], str | None],
    is_shown: Callable[[str], bool] = lambda _address: True,
) -> str:
    """Replace the addresses of links and images. An image that cannot be shown becomes a link."""

    def rewritten(found: re.Match[str]) -> str:
        if not (new := new_address(found["address"].strip("<>"))):
            return found[0]
        return (found["lead"] if is_shown(new) else found["lead"].removeprefix("!")) + new

    return _replace_addresses(rewritten, content)


def without_titles(content: str, titles: Mapping[str, str]) -> str:
    """Empty the links that only repeat their page's title, so that they follow it. It is by path."""

    def emptied(found: re.Match[str]) -> str:
        is_title = re.sub(r"\\(\W|_)", r"\1", found["words"]) == titles.get(found["page"])
        return f"[]({found['page']})" if is_title else found[0]

    return _replace_page_links(emptied, content)


def with_titles(content: str, titles: Mapping[str, str]) -> str:
    """The reverse, for other programs, in which an empty link shows nothing."""

    def filled(found: re.Match[str]) -> str:
        words = found["words"] or escaped(titles.get(found["page"], "")).replace("|", "\\|")
        return f"[{words}]({found['page']})"

    return _replace_page_links(filled, content)


def escaped(text: str) -> str:
    """So that it reads as it is written."""
    return re.sub(r"[\\`*\[\]<~]|(?<!\w)_|==|&(?=#?\w+;)", lambda found: "\\" + found[0], text)


def table(rows: Sequence[Sequence[str]]) -> str:
    """The first row is the header, and the cells are Markdown."""
    width = max(map(len, rows))

    def line(cells: Iterable[str]) -> str:
        one_line = (" ".join(cell.split()).replace("|", "\\|") for cell in cells)
        return f"| {' | '.join(one_line)} |\n"

    header = [*rows[0], *[""] * (width - len(rows[0]))]
    return "".join(map(line, [header, ["---"] * width, *rows[1:]]))
