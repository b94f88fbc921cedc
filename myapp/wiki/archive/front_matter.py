"""A page as a Markdown file: its title, icon and order, and other apps' properties."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from myapp.core.errors import Invalid
from myapp.core.util import codec
from myapp.wiki.archive.notation import table
from myapp.wiki.schemas import MAX_TITLE_LENGTH, is_emoji

_FRONT_MATTER = re.compile(r"---[ \t]*\n(\w[^:\n]*:.*?)\n---[ \t]*(?:\n\n?|\Z)", re.DOTALL)
_OUR_KEY = re.compile(r"(title|icon|order|private):[ \t]*([^|>\s].*)", re.IGNORECASE)
_OPENING_HEADING = re.compile(r"\s*# ([^\n]+)\n*")
# An alias (`*name`) lets a short text stand for a huge one.
_MAY_HAVE_ALIAS = re.compile(r"(?:^|[-:,\[{])\s*\*", re.MULTILINE)
_MAX_PROPERTIES_LENGTH = 20_000


@dataclass(frozen=True)
class PageFile:
    title: str
    icon: str | None = None
    # Its place among its siblings.
    order: int | None = None
    content: str = ""
    # Who may read it does not carry over, since another workspace has other people and roles.
    private: bool = False

    def text(self) -> str:
        values = {
            "title": self.title,
            "icon": self.icon,
            "order": self.order,
            "private": self.private,
        }
        # JSON values are YAML too.
        lines = [f"{key}: {codec.dumps(value)}\n" for key, value in values.items() if value]
        return f"---\n{''.join(lines)}---\n\n{self.content}"


def opening_heading(text: str) -> str | None:
    front = _FRONT_MATTER.match(text)
    heading = _OPENING_HEADING.match(text, front.end() if front else 0)
    return heading[1].strip() if heading and _is_usable("title", heading[1]) else None


def read_page_file(text: str, title: str) -> PageFile:
    """`title` applies unless the front matter has one. A heading that only repeats it is dropped."""
    values, others = {}, []
    if front := _FRONT_MATTER.match(text):
        text = text[front.end() :]
        for line in front[1].split("\n"):
            if (ours := _OUR_KEY.fullmatch(line)) and _is_usable(ours[1].lower(), ours[2]):
                values[ours[1].lower()] = _unquoted(ours[2])
            else:
                others.append(line)
    heading = _OPENING_HEADING.match(text)
    if "title" not in values and heading and heading[1].strip() == title:
        text = text[heading.end() :]
    if others:  # Tags, dates and the like have no place of their own here, and must not be lost.
        text = _properties("\n".join(others)) + "\n" + text
    order = int(values["order"]) if "order" in values else None
    title = values.get("title") or title.strip()[:MAX_TITLE_LENGTH] or "Untitled"
    return PageFile(title, values.get("icon"), order, text, "private" in values)


def _properties(source: str) -> str:
    """A table, in which links work. What is more than names with values stays YAML."""
    read: Any = None
    if len(source) <= _MAX_PROPERTIES_LENGTH and not _MAY_HAVE_ALIAS.search(source):
        import yaml  # Only an import needs it.

        with suppress(yaml.YAMLError, RecursionError):
            read = yaml.load(source, yaml.BaseLoader)  # noqa: S506 (it makes only text, lists and maps)
    if isinstance(read, dict):
        lists = {
            name: value if isinstance(value, list) else [value] for name, value in read.items()
        }
        if all(isinstance(one, str) for values in lists.values() for one in values):
            rows = [[name, ", ".join(values)] for name, values in lists.items()]
            return table([["Property", "Value"], *rows])
    return f"```yaml\n{source}\n```\n"


def _is_usable(key: str, raw: str) -> bool:
    value = _unquoted(raw)
    if key == "private":
        return value.lower() == "true"
    if key == "order":
        return bool(re.fullmatch("[0-9]{1,9}", value))
    return is_emoji(value) if key == "icon" else 0 < len(value.strip()) <= MAX_TITLE_LENGTH


def _unquoted(value: str) -> str:
    value = value.strip()
    if value.startswith('"'):
        with suppress(Invalid):
            return str(codec.parse(value))
    return value[1:-1].replace("''", "'") if re.fullmatch("'.*'", value) else value
