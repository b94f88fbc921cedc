"""The tree beside every wiki page. It shows a bounded part of the tree, and loads more on demand."""

from collections.abc import Sequence
from dataclasses import dataclass

from myapp.core.actor import Actor
from myapp.wiki import tree
from myapp.wiki.models import WikiPage

BRANCH_SIZE = 50
# Deeper than this, the pane starts part of the way down.
MAX_OPEN_LEVELS = 7


@dataclass(frozen=True)
class Branch:
    """Some of one page's children."""

    parent_id: str | None
    pages: Sequence[tree.Node]
    # The position to go on from, if there are more.
    more_after: int | None
    # The child that leads to the page on screen, and the branch under it.
    open_page: tree.Node | None = None
    below: "Branch | None" = None


@dataclass(frozen=True)
class Pane:
    # From the top down to the page on screen.
    lineage: Sequence[tree.Node]
    # The page that the pane starts under, if it does not start at the top.
    under: tree.Node | None
    top: Branch
    children: Branch


def branch(actor: Actor, parent_id: str | None, after: int = -1) -> Branch:
    pages = tree.children_of(actor, parent_id, after=after, limit=BRANCH_SIZE + 1)
    more_after = pages[BRANCH_SIZE - 1].position if len(pages) > BRANCH_SIZE else None
    return Branch(parent_id, pages[:BRANCH_SIZE], more_after)


def pane_for(actor: Actor, page: WikiPage | None) -> Pane:
    lineage = tree.lineage(actor, page.id if page else None)
    top = children = branch(actor, page.id if page else None)
    for step in reversed(lineage[-MAX_OPEN_LEVELS:]):
        level = branch(actor, step.parent_id)
        top = Branch(step.parent_id, level.pages, level.more_after, step, top)
    under = lineage[-MAX_OPEN_LEVELS - 1] if len(lineage) > MAX_OPEN_LEVELS else None
    return Pane(lineage, under, top, children)
