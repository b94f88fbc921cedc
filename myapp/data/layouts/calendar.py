from calendar import Calendar
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Literal

from dateutil.relativedelta import relativedelta
from sqlalchemy import func, select

from myapp.core.db import db
from myapp.core.errors import Invalid
from myapp.core.util import clock
from myapp.data.layouts.layout import Card, Layout
from myapp.data.query.selection import RecordQuery
from myapp.data.schemas import Condition

View = Literal["month", "week", "agenda"]

# Beyond these a day says how many more it has, and links to them.
CARDS_A_DAY = {"month": 4, "week": 30}
AGENDA_PAGE = 100


@dataclass(frozen=True)
class Day:
    date: date
    cards: list[Card]
    more: int = 0


def step(view: View, day: date, direction: int) -> date:
    return day + (timedelta(weeks=direction) if view == "week" else relativedelta(months=direction))


def grid(layout: Layout, view: View, day: date) -> list[Day]:
    """The days of a month's whole weeks, or of one week, from Monday."""
    days = list(Calendar().itermonthdates(day.year, day.month))
    if view == "week":
        days = [day + timedelta(days=offset - day.weekday()) for offset in range(7)]
    query, table = _between(layout, days[0], days[-1]), layout.access.model.table
    column = layout.access.expression(layout.field)
    its_day = layout.field.type.period(column, "day", layout.access.actor.timezone)
    rank = func.row_number().over(partition_by=its_day, order_by=(column, table.c.id.desc()))
    ranked = (
        select(table.c.id, rank.label("rank"))
        .where(layout.access.visible, *query.conditions)
        .subquery()
    )
    first_few = table.c.id.in_(select(ranked.c.id).where(ranked.c.rank <= CARDS_A_DAY[view]))
    presenter = layout.presenter()
    rows = db.session.connection().execute(
        presenter.query.where(first_few).order_by(column, table.c.id.desc())
    )
    cards, counts = _by_day(layout, presenter.records(rows.all())), layout.counts(query, its_day)
    query.ask_for_indexes()
    return [Day(one, cards[one], counts.get(one.isoformat(), 0) - len(cards[one])) for one in days]


def agenda(layout: Layout, day: date, cursor: str | None) -> tuple[list[Day], str | None]:
    """The days from this one on that have records, a page at a time."""
    presenter = layout.presenter(*layout.details)
    rows, next_cursor = _between(layout, day, None).page(presenter, cursor, AGENDA_PAGE)
    return [Day(*pair) for pair in _by_day(layout, presenter.records(rows)).items()], next_cursor


def opening_day(layout: Layout) -> date:
    """Today, unless this month is empty: then the next day with a record, or else the last."""
    today, presenter = clock.today(layout.access.actor.timezone), layout.presenter()
    first = today.replace(day=1)
    for query in (_between(layout, first, None), _between(layout, None, first, latest_first=True)):
        for found in _by_day(layout, presenter.records(query.page(presenter, None, 1)[0])):
            if found.replace(day=1) != first and 1 < found.year < 9999:
                return found
            return today
    return today


def every_dated(layout: Layout) -> Iterator[Card]:
    presenter = layout.presenter()
    for rows in _between(layout, None, None).chunks(presenter):
        yield from presenter.records(rows)


def moment_of(layout: Layout, card: Card) -> date | datetime:
    return layout.field.type.local(card["data"][layout.field.key], layout.access.actor.timezone)


def moved_to(layout: Layout, shown: str | None, day: date) -> str:
    """A record's value on another day. A time keeps its place on the viewer's clock."""
    moment = shown and layout.field.type.local(shown, layout.access.actor.timezone)
    return (
        datetime.combine(day, moment.time()) if isinstance(moment, datetime) else day
    ).isoformat()


def read_day(text: str, argument: str) -> date:
    try:
        if 1 < (day := date.fromisoformat(text)).year < 9998:
            return day
    except ValueError:
        pass
    raise Invalid.at(argument, "This must be a day such as 2027-03-21.")


def _between(
    layout: Layout, first: date | None, last: date | None, *, latest_first: bool = False
) -> RecordQuery:
    key = layout.field.key
    within = [Condition(field=key, op="present")] if first is last is None else []
    if first:
        within.append(Condition(field=key, op="gte", value=first.isoformat()))
    if last:
        within.append(Condition(field=key, op="lte", value=last.isoformat()))
    return RecordQuery(layout.access, layout.selection, ((layout.field, latest_first),), within)


def _by_day(layout: Layout, cards: list[Card]) -> dict[date, list[Card]]:
    days: dict[date, list[Card]] = defaultdict(list)
    for card in cards:
        moment = moment_of(layout, card)
        card["time"] = (
            layout.access.actor.formats.time(moment) if isinstance(moment, datetime) else None
        )
        days[moment.date() if isinstance(moment, datetime) else moment].append(card)
    return days
