"""The app's sections. The sidebar, Ctrl+K and the assistant all read this one list."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from myapp.core.actor import Actor
from myapp.core.audit.subjects import Link
from myapp.core.guards import Access

Section = Literal["main", "account", "admin"]


@dataclass(frozen=True)
class Destination:
    label: str
    path: str
    # A Bootstrap Icons name.
    icon: str
    # What it holds, in one sentence.
    description: str
    access: Access
    section: Section = "main"
    order: int = 50
    # Entries listed under it in the sidebar. It runs for every page, so cache what it reads.
    children: Callable[[Actor], Sequence[Link]] | None = None


def place_of(path: str, destinations: Sequence[Destination]) -> Destination | None:
    """The innermost one that a path lies under."""
    above = [place for place in destinations if f"{path}/".startswith(place.path + "/")]
    return max(above, key=lambda place: len(place.path), default=None)
