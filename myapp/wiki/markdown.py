"""A page's Markdown as safe HTML, and what search and backlinks need to know of it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any

from myapp.core.errors import TooLarge
from myapp.wiki.wikilinks import heading_slug

if TYPE_CHECKING:
    import nh3
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.token import Token

PAGE_ID = r"pag_[0-9a-f]{21}"
FILE_ID = r"fil_[0-9a-f]{21}"
# Keeps a heading's id apart from the ids of the page around it.
ANCHOR_PREFIX = "h-"

_PAGE_LINK = re.compile(f"/wiki/({PAGE_ID})")
_FILE_LINK = re.compile(f"/wiki/files/({FILE_ID})")

# Short table rows and reused link definitions let a small text stand for a huge page.
_MAX_TOKENS = 500_000
_MAX_ADDRESS_CHARACTERS = 4 * 2**20
_TOO_COMPLEX = "This page has too many table cells, list items or links. Split it into several."


@dataclass(frozen=True)
class Heading:
    level: int
    text: str
    anchor: str
    # Where it is in the document's plain text.
    start: int


@dataclass(frozen=True)
class Document:
    # Sanitised, and the same for every reader. `links.html_for` finishes it for one.
    html: str
    headings: tuple[Heading, ...]
    text: str
    page_ids: frozenset[str]
    file_ids: frozenset[str]

    @property
    def heading_places(self) -> list[dict[str, Any]]:
        return [
            {"start": one.start, "end": one.start + len(one.text), "anchor": one.anchor}
            for one in self.headings
        ]


def _limit_tokens(state: StateBlock, _start: int, _end: int, _silent: bool) -> bool:
    if len(state.tokens) > _MAX_TOKENS:
        raise TooLarge(_TOO_COMPLEX)
    return False


_ALIGNMENTS = {"text-align:center": "text-center", "text-align:right": "text-end"}


@cache
def _parser() -> MarkdownIt:
    """Made on first use, like the cleaner, as their libraries take 3 MB."""
    from markdown_it import MarkdownIt
    from mdit_py_plugins.gfm_autolink import gfm_autolink_plugin
    from mdit_py_plugins.tasklists import tasklists_plugin

    from myapp.wiki.markdown_rules import notes_plugin

    parser = (
        MarkdownIt("commonmark", {"html": False, "breaks": True, "maxNesting": 100})
        .enable(["table", "strikethrough"])
        .use(tasklists_plugin)
        .use(gfm_autolink_plugin)
        .use(notes_plugin)
    )
    parser.block.ruler.before("table", "limit_tokens", _limit_tokens)
    return parser


@cache
def _cleaner() -> nh3.Cleaner:
    import nh3

    from myapp.wiki.markdown_rules import CLASSES

    return nh3.Cleaner(
        tags=nh3.ALLOWED_TAGS | {"input"},
        attributes={
            "a": {"href", "title"},
            "img": {"src", "alt", "title"},
            "input": {"checked"},
            "li": {"data-line"},
            "ol": {"start"},
            **{f"h{level}": {"id"} for level in range(1, 7)},
        },
        set_tag_attribute_values={"input": {"type": "checkbox", "disabled": ""}},
        allowed_classes=CLASSES | {cell: set(_ALIGNMENTS.values()) for cell in ("th", "td")},
        url_schemes={"http", "https", "mailto", "tel"},
        link_rel="noopener noreferrer nofollow",
    )


@lru_cache(maxsize=32)
def read_markdown(content: str) -> Document:
    tokens = _parser().parse(content)
    _mark_tasks(tokens)
    _align_cells(tokens)
    inlines = [token for token in tokens if token.children]
    for inline in inlines:
        inline.children = list(_without_outside_images(inline.children or []))
    addresses = _addresses(inlines)
    texts = list(map(_plain_text, tokens))
    headings = tuple(_anchored_headings(tokens, texts))
    return Document(
        _cleaner().clean(_parser().renderer.render(tokens, _parser().options, {})),
        headings,
        "\n".join(filter(None, texts)),
        frozenset(_PAGE_LINK.findall(addresses)),
        frozenset(_FILE_LINK.findall(addresses)),
    )


def _addresses(inlines: Sequence[Token]) -> str:
    values = [
        str(value)
        for inline in inlines
        for child in inline.children or ()
        for value in child.attrs.values()
    ]
    if sum(map(len, values)) > _MAX_ADDRESS_CHARACTERS:
        raise TooLarge(_TOO_COMPLEX)
    return " ".join(values)


def _mark_tasks(tokens: Sequence[Token]) -> None:
    """Note each task's line in the source, so that it can be ticked on the page."""
    for item, paragraph in pairwise(tokens):
        if item.attrGet("class") == "task-list-item" and paragraph.map:
            item.attrSet("data-line", paragraph.map[0])


def _align_cells(tokens: Sequence[Token]) -> None:
    """By class, since our Content-Security-Policy allows no `style` attribute."""
    for token in tokens:
        if token.attrs and (alignment := _ALIGNMENTS.get(str(token.attrGet("style")))):
            token.attrSet("class", alignment)


def _without_outside_images(children: Sequence[Token]) -> Iterator[Token]:
    """An image from elsewhere would tell that site who reads the page, so it becomes a link."""
    from markdown_it.token import Token

    in_link = False
    for child in children:
        in_link = child.type == "link_open" or (in_link and child.type != "link_close")
        source = str(child.attrGet("src"))
        if child.type != "image" or _FILE_LINK.fullmatch(source):
            yield child
            continue
        label = Token("text", "", 0, content=child.content or "Image")
        if in_link:
            yield label
        else:
            yield Token("link_open", "a", 1, attrs={"href": source})
            yield from (label, Token("link_close", "a", -1))


def _anchored_headings(tokens: Sequence[Token], texts: Sequence[str]) -> Iterator[Heading]:
    seen: Counter[str] = Counter()
    ends = accumulate(len(text) + 1 if text else 0 for text in texts)
    for opening, start, text in zip(tokens, ends, texts[1:], strict=False):
        if opening.type == "heading_open" and text:
            slug = heading_slug(text)
            anchor = ANCHOR_PREFIX + (f"{slug}-{seen[slug]}" if seen[slug] else slug)
            seen[slug] += 1
            opening.attrSet("id", anchor)
            yield Heading(int(opening.tag[1]), text, anchor, start)


def _plain_text(token: Token) -> str:
    if token.type != "inline":
        return token.content.strip()
    return "".join(
        " " if child.type.endswith("break") else child.content
        for child in token.children or ()
        if child.type != "html_inline"
    ).strip()
