"""Tiles follow their fields. What cannot is named before the change, and on the tile after it."""

from collections.abc import Iterator
from copy import deepcopy
from functools import partial

from sqlalchemy import select

from myapp.analysis.dashboards.access import boards_of
from myapp.analysis.dashboards.definitions import fields_used
from myapp.analysis.models import Tile
from myapp.analysis.questions.base import Definition
from myapp.analysis.questions.statements import Statement
from myapp.analysis.questions.summaries import Summary
from myapp.analysis.questions.summary_parts import fits
from myapp.analysis.sql_text.following import follow
from myapp.core.audit.subjects import Link
from myapp.core.db import db
from myapp.data.dependents.conditions import carry_filter
from myapp.data.dependents.edit import FieldEdit
from myapp.data.dependents.paths import Followed, follow_stored
from myapp.data.dependents.registry import Dependent, finds_dependents
from myapp.data.query.filter_parts import comparisons

_MISFIT = "It uses this field in a way that would no longer fit, and stops until it is changed."


@finds_dependents
def _tiles(edit: FieldEdit) -> Iterator[Dependent]:
    every = db.session.scalars(select(Tile)).all()
    tiles = [tile for tile in every if _may_use(tile.definition, edit)]
    links = {
        tile.id: Link(f"{board.dashboard.name}: {tile.title}", board.dashboard.path)
        for board in (boards_of(edit.actor) if tiles else ())
        for tile in board.tiles
    }
    for tile in tiles:
        warning = None
        if tile.definition["type"] != Statement.type:
            after, problem = _followed_summary(edit, deepcopy(tile.definition))
        elif followed := follow(tile.definition["sql"], edit, tile.definition["parameters"]):
            after, problem = tile.definition | {"sql": followed.sql}, followed.problem
            # An archived field stops the statement, which says so, until the field is restored.
            warning = None if edit.new.archived else problem
        else:
            continue
        if edit.new.personal and not edit.old.personal:
            problem = problem or "It would be hidden from those who may not see personal fields."
        link = links.get(tile.id, Link("Someone else’s dashboard"))
        yield Dependent(
            "Dashboard tile", link, problem, follow=partial(_save, tile, after, warning)
        )


def _may_use(definition: Definition, edit: FieldEdit) -> bool:
    if edit.model.id not in definition["models"]:
        return False
    if definition["type"] != Summary.type:
        return edit.old.id in (field.id for field in fields_used(definition, edit.model))
    filtered = (part["field"] for part in comparisons(definition["filter"]))
    return any(follow_stored(edit, name) for name in (*definition["paths"].values(), *filtered))


def _followed_summary(edit: FieldEdit, summary: Definition) -> tuple[Definition, str | None]:
    """What does not fit stays with the old column, which is archived, so the tile says so."""
    problems = []
    for role, column in summary["paths"].items():
        if followed := follow_stored(edit, column):
            if _still_fits(edit, summary, role, followed):
                summary["paths"][role] = followed.name
            else:
                problems.append(_MISFIT)
    after = carry_filter(edit, summary["filter"])
    summary["filter"] = after.parts
    if after.misfit:
        problems.append(_MISFIT)
    elif not all(carried.same_records for carried in after.carried):
        problems.append("Its filter is kept, but may pick other records.")
    if edit.new.archived:
        return summary, "It stops while the field is archived."
    return summary, " ".join(dict.fromkeys(problems)) or None


def _still_fits(edit: FieldEdit, summary: Definition, role: str, followed: Followed) -> bool:
    new, kind = edit.new, edit.new.type
    if not followed.ends_in_field:
        return not (followed.leads_elsewhere or new.multiple)
    if role == "date":
        return bool(kind.periods)
    if role in ("of", "times"):
        return fits(summary["op"], new)
    return kind.groupable and bool(kind.periods) == bool(edit.old.type.periods)


def _save(tile: Tile, definition: Definition, warning: str | None) -> None:
    tile.definition, tile.warning = definition, warning or tile.warning
