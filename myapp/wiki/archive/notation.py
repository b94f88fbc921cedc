"""What a Markdown file holds beside its text: front matter, and links to other files."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from myapp.core.errors import Invalid
from myapp.core.util import codec
from myapp.wiki.schemas import MAX_TITLE_LENGTH, is_emoji

# Where an export keeps images and attachments, each in a folder of its own.
FILES_FOLDER = "_files"

_FRONT_MATTER = re.compile(r"---[ \t]*\n([\w-]+:.*?)\n---[ \t]*(?:\n\n?|\Z)", re.DOTALL)
_OUR_KEY = re.compile(r"(title|icon|order):[ \t]*([^|>\s].*)", re.IGNORECASE)
_OPENING_HEADING = re.compile(r"\s*# ([^\n]+)\n*")
_CODE_OR_ADDRESS = re.compile(
    r"(?s:```.*?```|~~~.*?~~~)|`[^`\n]*`"
    r"|(\]\( *|^ {0,3}\[[^\[\]\n]+\]: *)(<[^<>\n]*>|(?:[^\s()]|\([^\s()]*\))+)",
    re.MULTILINE,
)


@dataclass(frozen=True)
class PageFile:
    title: str
    icon: str | None = None
    # Its place among its siblings.
    order: int | None = None
    content: str = ""

    def text(self) -> str:
        values = {"title": self.title, "icon": self.icon, "order": self.order}
        # JSON values are YAML too.
        lines = [f"{key}: {codec.dumps(value)}\n" for key, value in values.items() if value]
        return f"---\n{''.join(lines)}---\n\n{self.content}"


def read_page_file(text: str, name: str) -> PageFile:
    """The title is the front matter's, or else a lone top heading, or else the file's name."""
    values, others = {}, []
    if front := _FRONT_MATTER.match(text):
        text = text[front.end() :]
        for line in front[1].split("\n"):
            if (ours := _OUR_KEY.fullmatch(line)) and _is_usable(ours[1].lower(), ours[2]):
                values[ours[1].lower()] = _unquoted(ours[2])
            else:
                others.append(line)
    heading = _OPENING_HEADING.match(text)
    if (
        "title" not in values
        and heading
        and _is_usable("title", heading[1])
        and "\n# " not in text[heading.end() - 1 :]
    ):
        values["title"], text = heading[1], text[heading.end() :]
    if others:  # Tags, dates and the like have no place of their own here, and must not be lost.
        text = "\n".join(["```yaml", *others, "```", "", text])
    order = int(values["order"]) if "order" in values else None
    title = values.get("title") or name.strip()[:MAX_TITLE_LENGTH] or "Untitled"
    return PageFile(title, values.get("icon"), order, text)


def _is_usable(key: str, raw: str) -> bool:
    value = _unquoted(raw)
    if key == "order":
        return bool(re.fullmatch("[0-9]{1,9}", value))
    return is_emoji(value) if key == "icon" else 0 < len(value.strip()) <= MAX_TITLE_LENGTH


def _unquoted(value: str) -> str:
    value = value.strip()
    if value.startswith('"'):
        with suppress(Invalid):
            return str(codec.parse(value))
    return value[1:-1].replace("''", "'") if re.fullmatch("'.*'", value) else value


def rewrite_links(content: str, new_address: Callable[[str], str | None]) -> str:
    """Replace the addresses of links and images, outside code. A `#fragment` stays."""

    def rewritten(match: re.Match[str]) -> str:
        address, mark, fragment = (match[2] or "").strip("<>").partition("#")
        if address and (new := new_address(address)):
            return f"{match[1]}{new}{mark}{fragment.replace(' ', '%20')}"
        return match[0]

    return _CODE_OR_ADDRESS.sub(rewritten, content)
