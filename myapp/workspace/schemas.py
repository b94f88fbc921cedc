"""Arguments and results of search and navigation."""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints, field_validator

from myapp.core.schemas import Input, Output, optional
from myapp.core.search.terms import SearchQuery
from myapp.workspace.navigation import NAVIGABLE, is_navigable

Kind = Literal["record", "page", "section", "comment"]
# Events, forms and automations. People find them with Ctrl+K, and agents with their areas' own tools.
NAMED = "named"


class Search(Input):
    query: SearchQuery


class Hit(Output):
    type: Kind
    # A section has none, and a comment has its record's or page's.
    id: Annotated[str | None, optional()] = None
    model: Annotated[str | None, optional()] = None
    title: str
    snippet: str
    url: str


class Place(Output):
    label: str
    # A path inside the app, as `navigate` takes it.
    url: str


class Section(Place):
    description: str
    # False for the few sections that `navigate` does not take.
    navigable: bool
    children: list[Place]


class Navigate(Input):
    url: Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000)] = Field(
        description="A path in the app, such as /data/deals. No scheme or host."
    )
    label: Annotated[
        str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)
    ] = Field(description="The name of the place. The button reads “Go to {label}”.")

    @field_validator("url")
    @classmethod
    def _in_the_app(cls, url: str) -> str:
        if not is_navigable(url):
            raise ValueError(f"Give {NAVIGABLE}, with no scheme, host, // or ..")
        return url
