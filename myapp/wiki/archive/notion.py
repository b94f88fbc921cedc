"""How Notion writes an export: ids in names, callouts as HTML, and a database as a CSV file."""

import csv
import re
from collections.abc import Mapping
from io import StringIO
from pathlib import PurePosixPath
from urllib.parse import quote

from myapp.wiki.archive.notation import escaped, outside_code, table

_NAME = re.compile(r"(?P<title>.*?) ?(?P<id>[0-9a-f]{32})(?:_all)?")
_ADDRESS = re.compile(
    r"https://(?:[\w-]+\.)?notion\.(?:so|site|com)/[^?#]*?([0-9a-f]{32})(?:[?#]|$)"
)
# In a database's cell, a link to another row is written `Title (address)`.
_RELATION = re.compile(r"([^,]+?) \(((?:https://\S+notion\.so/)?\S*[0-9a-f]{32}[^\s()]*)\)(, |$)")
_LONGEST_RELATION = 2000
_replace_asides = outside_code(r"^(?P<indent> *)(?P<tag></?aside>)[ \t]*$")
_ICON = re.compile(r'<img src="[^"]*" alt="[^"]*" width="40px" ?/> ?')
_OPEN, _CLOSE = "\0(", "\0)"


def title_and_id(name: str) -> tuple[str, str | None]:
    found = _NAME.fullmatch(name)
    return (found["title"] or "Untitled", found["id"]) if found else (name, None)


def folder_names(name: str) -> list[str]:
    """What the folder with a page's children may be called, by the export's age."""
    title, notion_id = title_and_id(name)
    if notion_id is None:
        return [name]
    return [f"{title} {notion_id}", f"{title} {notion_id[:4]}-{notion_id[-4:]}", title]


def linked_id(address: str) -> str | None:
    found = _ADDRESS.match(address)
    return found[1] if found else None


def is_database(path: PurePosixPath) -> bool:
    return path.suffix.lower() == ".csv" and title_and_id(path.stem)[1] is not None


def with_callouts(content: str) -> str:
    if "<aside>" not in content:
        return content
    marks = {"<aside>": _OPEN, "</aside>": _CLOSE}
    marked = _replace_asides(lambda found: found["indent"] + marks[found["tag"]], content)
    # The indents of the callouts that are open, each counted from the one around it.
    lines, indents = list[str](), list[int]()
    for line in marked.split("\n"):
        quoted = "".join(" " * indent + "> " for indent in indents)
        outer = min(sum(indents), len(line) - len(line.lstrip(" ")))
        if line.endswith(_OPEN):
            indents.append(len(line) - len(_OPEN) - outer)
            lines.append(f"{quoted}{' ' * indents[-1]}> [!aside]")
        elif line.endswith(_CLOSE):
            if lines and not lines[-1].strip("> "):
                lines.pop()
            indents = indents[:-1]
        else:
            text = _ICON.sub("", line[outer:]) if indents else line
            lines.append((quoted + text) if text else quoted.rstrip())
    return "\n".join(lines)


def database_table(text: str, rows_pages: Mapping[str, list[str]]) -> str:
    """`rows_pages` has the addresses of the rows' own pages, by title."""
    rows = [row for row in csv.reader(StringIO(text)) if row]
    if not rows:
        return ""
    header, *rest = rows
    lines = [list(map(escaped, header))]
    for title, *cells in rest:
        # Rows that share a title cannot be told apart, so they are only listed under the page.
        pages = rows_pages.get(title.strip(), [])
        name = f"[{escaped(title)}]({quote(pages[0])})" if len(pages) == 1 else escaped(title)
        lines.append([name, *map(_cell, cells)])
    return table(lines)


def _cell(text: str) -> str:
    links, position = [], 0
    while found := _RELATION.match(text, position, position + _LONGEST_RELATION):
        address = found[2].replace("(", "%28").replace(")", "%29")
        links.append(f"[{escaped(found[1])}]({address})")
        position = found.end()
    return ", ".join(links) if position == len(text) else escaped(text)
