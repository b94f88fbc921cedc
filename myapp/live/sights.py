"""For each kind of page, a digest of what its viewer sees. The page's query is the request's.

Versions, times of change and the order of the latest changes are left out, since a change to a
personal field moves those too.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from pydantic import Field
from sqlalchemy import select

from myapp.analysis.dashboards.access import access_board
from myapp.analysis.dashboards.definitions import question_of
from myapp.analysis.views.query import sent_range
from myapp.analysis.views.tiles import tile_figure
from myapp.comments.access import find_subject
from myapp.comments.finding import comment_counts
from myapp.comments.models import Comment
from myapp.comments.store import comments_topic
from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.db.cache import cached
from myapp.core.errors import DomainError
from myapp.core.schemas import Input
from myapp.core.util.ids import digest, family_of
from myapp.data import catalog
from myapp.data.access import ModelAccess, access_record
from myapp.data.forms.listing import DEFAULT_COLUMNS, PAGE_SIZE, Listing
from myapp.data.grid.edits import MAX_ROWS
from myapp.data.grid.totals import grid_totals
from myapp.data.layouts.layout import has_columns, has_days
from myapp.data.operations.browsing import browse_records, records_with_ids, relations_to
from myapp.data.permissions import READ_SCHEMA
from myapp.data.presenting import presenter_for
from myapp.data.query.selection import RecordQuery
from myapp.data.record_ids import record_id, split_record_id
from myapp.data.views.boards import requested_layout
from myapp.data.views.calendar import requested_days
from myapp.inbox.delivering import inbox_topic
from myapp.inbox.items import items_of
from myapp.inbox.operations import my_notifications, unread_count, unread_subjects
from myapp.inbox.views import requested_page
from myapp.live.answers import Sight, model_topic
from myapp.live.subjects import DASHBOARDS, PAGES


class Shown(Input):
    # A model's key, or the id of a record, a page or a dashboard.
    of: str = ""
    # The records on screen.
    ids: list[str] = Field(default=[], max_length=MAX_ROWS)


def _unread(actor: Actor, _shown: Shown) -> Sight:
    return Sight(unread_count(actor), _inbox_topics(actor, unread_subjects(actor)))


def _inbox(actor: Actor, _shown: Shown) -> Sight:
    notes = my_notifications(actor, requested_page()).rows
    items = items_of(actor, notes)
    seen = [(one.note.id, one.note.read, one.note.count, one.title, one.message) for one in items]
    subjects = [one for note in notes for one in note.about.split()]
    return Sight(_digest(seen), _inbox_topics(actor, subjects))


def _inbox_topics(actor: Actor, subject_ids: Iterable[str]) -> set[str]:
    """An item comes and goes with the sight of what it is about, and quotes its title or a comment."""
    topics = {inbox_topic(actor.me)}
    for subject_id in {family_of(one): one for one in subject_ids}.values():
        parts = split_record_id(subject_id)
        topics |= {comments_topic(subject_id), *(_related_topics(parts[0]) if parts else [PAGES])}
    return topics


def _table(actor: Actor, shown: Shown) -> Sight:
    listing = Listing.from_request(actor, shown.of)
    access, sort = listing.access, listing.row_order
    if len(access.fields) < len(access.model.fields) and "updatedAt" in (sort or "updatedAt"):
        sort = "-createdAt"
    wanted = {"fields": ["createdAt"], "sort": sort, "limit": PAGE_SIZE}
    page, total = browse_records(actor, listing.state.model_copy(update=wanted))
    adds_up = listing.totals and not listing.totals_wait(total)
    totals = grid_totals(actor, listing.state, listing.totals) if adds_up else None
    first = sorted(record["id"] for record in page.items)
    loaded = records_with_ids(actor, shown.of, shown.ids, listing.read_fields)
    return _of_records(access, loaded, first, total, totals)


def _board(actor: Actor, shown: Shown) -> Sight:
    layout = requested_layout(actor, shown.of, has_columns)
    access = layout.access
    counts = layout.counts(RecordQuery(access, layout.selection), access.expression(layout.field))
    loaded = records_with_ids(actor, shown.of, shown.ids, (layout.field, *layout.details))
    return _of_records(access, loaded, sorted(map(repr, counts.items())))


def _calendar(actor: Actor, shown: Shown) -> Sight:
    layout = requested_layout(actor, shown.of, has_days)
    days = requested_days(layout).days
    cards = [card for day in days for card in day.cards]
    return _of_records(layout.access, cards, [(day.date, day.more) for day in days])


def _record(actor: Actor, shown: Shown) -> Sight:
    access, row = access_record(actor, shown.of, "read", in_trash=None)
    relations = relations_to(actor, access.model, row.id) if actor.can(READ_SCHEMA) else []
    linking = [
        (field.id, total, _linking_values(source, shown.ids))
        for source, field, total in relations
        if total.count
    ]
    own = _values([presenter_for(access).record(row._mapping)])
    state = row.deleted_at is None, row.slug, row.roles
    return Sight(_digest(own, state, linking), _related_topics(access.model.id))


def _linking_values(source: ModelAccess, ids: Sequence[str]) -> list[object]:
    columns = source.fields[: DEFAULT_COLUMNS + 1]
    return _values(records_with_ids(source.actor, source.model.key, ids, columns))


def _comments(actor: Actor, shown: Shown) -> Sight:
    find_subject(actor, shown.of, with_trash=True)
    states = select(Comment.id, Comment.edited_at, Comment.resolved_by, Comment.deleted)
    rows = db.session.execute(states.filter_by(subject_id=shown.of).order_by(Comment.id))
    return Sight(_digest(list(map(tuple, rows))), [comments_topic(shown.of)])


def _dashboard(actor: Actor, shown: Shown) -> Sight:
    board = access_board(actor, shown.of)
    dates, seen = sent_range(actor, board.dashboard.range), []
    for tile in board.tiles:
        try:
            figure = tile_figure(question_of(actor, tile.definition), tile, dates)
            answer = _digest(sorted(map(repr, figure.result.rows)), figure.numbers)
        except DomainError as error:
            answer = error.code
        seen.append((tile.id, tile.title, tile.width, tile.kind, answer))
    models = {model for tile in board.tiles for model in tile.definition["models"]}
    return Sight(_digest(seen), {DASHBOARDS}.union(*map(_related_topics, models)))


def _of_records(access: ModelAccess, records: Sequence[Mapping[str, Any]], *more: object) -> Sight:
    counts = sorted(comment_counts([record["id"] for record in records]).items())
    topics = [*_related_topics(access.model.id), comments_topic(record_id(access.model.id, 0))]
    return Sight(_digest(_values(records), counts, more), topics)


def _values(records: Iterable[Mapping[str, Any]]) -> list[object]:
    return [
        (
            record["id"],
            record["title"],
            record["data"],
            sorted((record.get("labels") or {}).items()),
        )
        for record in records
    ]


def _digest(*parts: object) -> str:
    return digest(repr(parts))[:20]


@cached
def _related_topics(model_id: int) -> frozenset[str]:
    """Labels, formulas, paths and row rules all read other models along relations, either way."""
    pairs = [
        {model.id, field.target}
        for model in catalog.every_model().values()
        for field in model.fields
        if field.target
    ]
    related = {model_id}
    while wider := [pair for pair in pairs if pair & related and not pair <= related]:
        related.update(*wider)
    return frozenset(map(model_topic, related))


SIGHTS: dict[str, Callable[[Actor, Shown], Sight]] = {
    "unread": _unread,
    "inbox": _inbox,
    "table": _table,
    "board": _board,
    "calendar": _calendar,
    "record": _record,
    "comments": _comments,
    "dashboard": _dashboard,
}
