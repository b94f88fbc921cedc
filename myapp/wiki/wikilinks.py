"""`[[Page#Heading|text]]`, which names a page by its title, and a file by its name."""

import re
from dataclasses import dataclass
from typing import Self

BY_TITLE_PATH = "/wiki/by-title"
# In a table, the bar is escaped.
WIKILINK = re.compile(
    r"!?\[\[(?![\s|\]])(?P<target>[^\[\]|#\n]*?)(?:#(?P<heading>[^\[\]|\n]*?))?"
    r"(?:\\?\|(?P<label>[^\[\]\n]*))?\]\]"
)


@dataclass(frozen=True)
class Wikilink:
    target: str
    heading: str
    label: str

    @classmethod
    def read(cls, found: re.Match[str]) -> Self:
        target, heading, label = ((found[name] or "").strip() for name in WIKILINK.groupindex)
        # Of `#Part#Section` the last counts, and `#^id` names a paragraph, which has no anchor.
        heading = heading.rpartition("#")[2]
        return cls(target, "" if heading.startswith("^") else heading, label)

    @property
    def text(self) -> str:
        return self.label or " › ".join(filter(None, (self.target, self.heading))) or "This page"


def heading_slug(text: str) -> str:
    """As GitHub spells it, so that links in imported files still arrive."""
    return re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
