"""The shape of the tree. Nothing here recurses in Python, so depth costs no stack.

What gives pages takes the actor. What keeps the tree sound, such as depths and positions, counts
every page.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import dropwhile
from typing import Any

from sqlalchemy import CTE, Integer, Row, Select, bindparam, func, literal_column, select, update
from sqlalchemy.orm import aliased

from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.db.cache import cached, configuration_changed
from myapp.core.db.many_rows import among
from myapp.core.errors import TooLarge
from myapp.wiki import limits
from myapp.wiki.access import LIVE, visible
from myapp.wiki.limits import Level
from myapp.wiki.models import WikiPage

MAX_DEPTH = 500

# A page's id, parent_id, position, title and icon.
Node = Row[*tuple[Any, ...]]

_FIRST = literal_column("1", Integer)
_NAMING = (WikiPage.id, WikiPage.parent_id, WikiPage.position, WikiPage.title, WikiPage.icon)


def lineage(actor: Actor, page_id: str | None) -> Sequence[Node]:
    """The page and those above it, from the top down."""
    if page_id is None:
        return []
    start = select(*_NAMING, WikiPage.limited_by, _FIRST.label("step")).where(
        WikiPage.id == page_id
    )
    line = start.where(visible(actor)).cte(recursive=True)
    above = select(*_NAMING, WikiPage.limited_by, line.c.step + 1).join(
        line, WikiPage.id == line.c.parent_id
    )
    line = line.union_all(above.where(visible(actor)))
    return db.session.execute(select(line).order_by(line.c.step.desc())).all()


def subtree(page_id: str, *, with_trash: bool = False) -> CTE:
    """The ids of the page and all under it, each with its `level`, which starts at 1."""
    start = select(WikiPage.id, _FIRST.label("level")).where(WikiPage.id == page_id)
    found = start.cte(recursive=True, nesting=True)
    below = select(WikiPage.id, found.c.level + 1).where(WikiPage.parent_id == found.c.id)
    return found.union_all(below if with_trash else below.where(LIVE))


def height(page_id: str) -> int:
    """Pages in the trash count, since they may come back."""
    levels = subtree(page_id, with_trash=True).c.level
    return int(db.session.execute(select(func.max(levels))).scalar_one())


def size(actor: Actor, page_id: str) -> int:
    """How many pages the subtree has, this one included."""
    below = WikiPage.id.in_(select(subtree(page_id).c.id))
    return db.session.execute(select(func.count()).where(below, visible(actor))).scalar_one()


def check_depth(levels: int) -> None:
    if levels > MAX_DEPTH:
        raise TooLarge(f"Pages may be nested at most {MAX_DEPTH} levels deep.")


def in_tree_order(
    actor: Actor, root_id: str | None = None, level: Level = Level.READ
) -> list[Node]:
    """Every page, or the given one and all under it: each page, then its children in order."""
    query = (
        select(*_NAMING, WikiPage.version)
        .where(LIVE, visible(actor, level))
        .order_by(WikiPage.position)
    )
    if root_id:
        query = query.where(WikiPage.id.in_(select(subtree(root_id).c.id)))
    children: dict[str | None, list[Node]] = defaultdict(list)
    for row in db.session.connection().execute(query).all():
        children[None if row[0] == root_id else row[1]].append(row)  # By name takes twice as long.
    return list(_depth_first(children))


def _depth_first(children: dict[str | None, list[Node]]) -> Iterator[Node]:
    waiting = children[None][::-1]
    while waiting:
        yield (row := waiting.pop())
        waiting.extend(reversed(children.get(row[0], ())))


def count_under(actor: Actor, root_id: str | None) -> int:
    if root_id:
        return size(actor, root_id) - 1
    return db.session.execute(select(func.count()).where(LIVE, visible(actor))).scalar_one()


def walk(actor: Actor, root_id: str | None, start_id: str | None, count: int) -> list[Node]:
    """So many of the pages under the root, in tree order, from the start if it is among them."""
    # Each is a page, or stands for a parent's children after a position.
    waiting: list[Node | tuple[str | None, int]] = [(root_id, -1)]
    if start_id:
        line = list(dropwhile(lambda row: row.parent_id != root_id, lineage(actor, start_id)))
        waiting = [(row.parent_id, row.position - (row.id == start_id)) for row in line]
    found: list[Node] = []
    while waiting and len(found) < count:
        if isinstance(step := waiting.pop(), Row):
            found.append(step)
            waiting += [(step.id, -1)] if step.has_children else []
        else:
            waiting += children_of(actor, step[0], after=step[1], limit=count - len(found))[::-1]
    return found


def children_of(
    actor: Actor, parent_id: str | None, *, after: int = -1, limit: int
) -> Sequence[Node]:
    query = _children(replace(actor, change_id=None, caused_by=()), at_top=parent_id is None)
    return db.session.execute(query, {"parent": parent_id, "after": after, "most": limit}).all()


@cached
def _children(actor: Actor, *, at_top: bool) -> Select[*tuple[Any, ...]]:
    child = aliased(WikiPage, select(WikiPage).where(visible(actor)).subquery())
    # Not EXISTS, which PostgreSQL answers by reading every page.
    children = select(child.id).filter_by(parent_id=WikiPage.id, deleted_at=None)
    has_children = children.order_by(child.position).limit(1).scalar_subquery().is_not(None)
    return (
        select(*_NAMING, WikiPage.limited_by, has_children.label("has_children"))
        .where(WikiPage.parent_id == (None if at_top else bindparam("parent")))
        .where(WikiPage.position > bindparam("after"), LIVE, visible(actor))
        # With the parent named too, PostgreSQL reads the top level in the index's order.
        .order_by(WikiPage.parent_id, WikiPage.position)
        .limit(bindparam("most", type_=Integer))
    )


def next_sibling_id(actor: Actor, page: WikiPage) -> str | None:
    following = children_of(actor, page.parent_id, after=page.position, limit=1)
    return following[0].id if following else None


def last_position(parent_id: str | None) -> int:
    """The free position after every child."""
    highest = select(func.max(WikiPage.position)).where(WikiPage.parent_id == parent_id)
    return (db.session.scalar(highest) or 0) + 1


def position_before(sibling: WikiPage) -> int:
    """Free the sibling's position, by moving it and those after it along."""
    position = sibling.position
    later = (WikiPage.parent_id == sibling.parent_id, WikiPage.position >= position)
    published = update(WikiPage).filter_by(staged_by=None)
    db.session.execute(published.where(*later).values(position=WikiPage.position + 1))
    return position


def limited_by(page_id: str | None) -> str | None:
    if page_id is None:
        return None
    return db.session.scalar(select(WikiPage.limited_by).filter_by(id=page_id))


def pass_limits_down(page: WikiPage) -> None:
    """Call it after changing a page's parent or its own limit."""
    db.session.flush()
    old, new = page.limited_by, page.id if page.access else limited_by(page.parent_id)
    if old != new:
        below = WikiPage.id.in_(select(subtree(page.id, with_trash=True).c.id))
        db.session.execute(
            update(WikiPage).where(below).filter_by(limited_by=old).values(limited_by=new),
            execution_options={"synchronize_session": "fetch"},
        )
    if old or new:
        configuration_changed()


def topmost_closed(actor: Actor, page: WikiPage, level: Level) -> Sequence[WikiPage]:
    """The highest pages under this one, in the trash too, where the actor has less than the level."""
    closed = [page_id for page_id, given in limits.levels(actor).items() if given < level]
    if not closed:
        return []
    below = WikiPage.id.in_(select(subtree(page.id, with_trash=True).c.id))
    opened = select(WikiPage.id).where(below, visible(actor, level)).correlate(None)
    topmost = select(WikiPage).where(among(WikiPage.id, closed), WikiPage.parent_id.in_(opened))
    return db.session.scalars(topmost.order_by(WikiPage.position, WikiPage.id)).all()


@contextmanager
def changing_limits(actor: Actor, page: WikiPage) -> Iterator[None]:
    """Give the page another parent or limit within this. Nobody opens what they cannot see.

    So a hidden page under it that would gain readers or editors takes over the limits that go.
    """
    hidden = {one: limits.limits_from(one.id) for one in topmost_closed(actor, page, Level.READ)}
    yield
    pass_limits_down(page)
    for child, former in hidden.items():
        present = limits.limits_from(child.id)
        gone = [limit for at, limit in former.items() if present.get(at) != limit]
        if limits.combined([*present.values(), *gone]) != limits.combined([*present.values()]):
            child.access = limits.combined([former[child.id], *gone])
    if hidden:
        db.session.flush()
        configuration_changed()


def lift(page: WikiPage, ancestor_id: str | None) -> None:
    """Put a page last under one further up. It takes along the limits of those that it leaves."""
    staying = limits.limits_from(limited_by(ancestor_id))
    left = [one for at, one in limits.limits_from(page.limited_by).items() if at not in staying]
    if left:
        page.access = limits.combined(left)
    page.position, page.parent_id = last_position(ancestor_id), ancestor_id
    pass_limits_down(page)
