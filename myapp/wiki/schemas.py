"""Arguments and results of the wiki's operations."""

import unicodedata
from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from myapp.core.errors import TooLarge
from myapp.core.schemas import Input, Limit, Notice, Output, optional
from myapp.core.search.questions import LANGUAGES
from myapp.core.search.terms import SearchQuery

MAX_PAGE_BYTES = 2**20
MAX_TITLE_LENGTH = 200
_MAX_EMOJI_LENGTH = 16


def page_text(text: str) -> str:
    """The text as it is stored, or a refusal. Browsers send line ends as CRLF."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if len(text.encode()) > MAX_PAGE_BYTES:
        raise TooLarge("A page may hold at most 1 MB of text. Split it into several pages.")
    return text


def _one_line(title: str) -> str:
    title = " ".join(title.split())
    if not 0 < len(title) <= MAX_TITLE_LENGTH:
        raise ValueError(f"A title has from 1 to {MAX_TITLE_LENGTH} characters")
    return title


def is_emoji(text: str) -> bool:
    is_word = any(unicodedata.category(part) in ("Lu", "Lo") for part in text)
    has_symbol = not text.isascii() and not any(part.isascii() and part.isalpha() for part in text)
    return has_symbol and not is_word and len(text) <= _MAX_EMOJI_LENGTH


def _icon(icon: str | None) -> str | None:
    icon = (icon or "").strip()
    if icon and not is_emoji(icon):
        raise ValueError("An icon is one emoji, such as 📘")
    return icon or None


def _language(name: str) -> str:
    if name not in LANGUAGES:
        raise ValueError("Choose one of the listed languages")
    return name


def _blank_as_none(value: object) -> object:
    return None if value in ("", "null") else value


Title = Annotated[str, AfterValidator(_one_line)]
Icon = Annotated[str | None, AfterValidator(_icon), Field(description="One emoji.")]
OptionalId = Annotated[str | None, BeforeValidator(_blank_as_none)]


class PageId(Input):
    id: str


class ListPages(Input):
    parent_id: OptionalId = Field(default=None, description="Only the pages under this one.")
    limit: int | None = Field(default=None, ge=1, description="Default: as many as fit.")
    cursor: str | None = Field(default=None, description="nextCursor of the previous result.")


class GetPage(PageId):
    offset: int = Field(default=0, ge=0, description="nextOffset of the previous part.")


class SearchPages(Input):
    query: SearchQuery
    limit: Limit = 25


class CreatePage(Input):
    title: Title
    parent_id: OptionalId = Field(default=None, description="Default: the top level.")
    icon: Icon = None


class UpdatePage(PageId):
    title: Annotated[Title | None, BeforeValidator(lambda title: title or None)] = None
    icon: Icon = Field(default=None, description="One emoji. Empty removes it.")


class MovePage(PageId):
    new_parent_id: OptionalId = Field(default=None, description="null is the top level.")
    before_id: OptionalId = Field(
        default=None, description="The sibling to put it before. Default: last."
    )


class EditContent(PageId):
    version: int = Field(description="From wiki_get_page. A stale one is a conflict.")
    append: str | None = Field(default=None, description="Markdown to add at the end.")
    find: str | None = Field(default=None, description="Exact text that occurs once.")
    replace: str | None = Field(default=None, description="What takes the place of find.")


class Draft(Input):
    """All that the editor saves."""

    title: Title
    icon: Icon = None
    content: Annotated[str, AfterValidator(page_text)] = ""


class SearchSettings(Input):
    language: Annotated[str, AfterValidator(_language)] = "english"
    source: Literal["off", "local", "openai"] = "off"
    local_model: str = Field(default="", max_length=200)
    provider_model: str = Field(default="", max_length=200)


class Crumb(Output):
    id: str
    title: str


class PageSummary(Output):
    id: str
    title: str
    icon: str | None
    parent_id: str | None
    url: str


class SavedPage(PageSummary):
    version: int
    notice: Notice = None


class PagePart(SavedPage):
    content: str
    breadcrumb: list[Crumb] = Field(description="The pages above it, from the top down.")
    links: Annotated[list[Crumb] | None, optional("The titles of pages linked as [](…).")] = None
    updated_at: datetime
    next_offset: Annotated[int | None, optional("Where the next part starts.")] = None


class PageHit(Output):
    id: str
    title: str
    icon: str | None
    snippet: str
    heading: Annotated[str | None, optional("The heading above the passage.")] = None
    passage: Annotated[str | None, optional("The part that matches best, for the first five.")] = (
        None
    )
    url: str


class DeletedPages(Output):
    page_ids: list[str]
    url: str
    linked_from: Annotated[int | None, optional("How many other pages link to them.")] = None
