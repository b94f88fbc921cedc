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
from myapp.analysis.questions.summary_parts import fits
from myapp.analysis.sql_text.following import follow
from myapp.core.audit.subjects import Link
from myapp.core.db import db
from myapp.data.dependents.conditions import carry_filter
from myapp.data.dependents.edit import FieldEdit
from myapp.data.dependents.registry import Dependent, finds_dependents

_MISFIT = "It uses this field in a way that would no longer fit, and stops until it is changed."


@finds_dependents
def _tiles(edit: FieldEdit) -> Iterator[Dependent]:
    tiles = [
        tile
        for tile in db.session.scalars(select(Tile)).all()
        if edit.model.id in tile.definition["models"]
        and edit.old.id in (field.id for field in fields_used(tile.definition, edit.model))
    ]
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


def _followed_summary(edit: FieldEdit, summary: Definition) -> tuple[Definition, str | None]:
    """What does not fit stays with the old column, which is archived, so the tile says so."""
    problems = []
    paths = [*summary["paths"].items(), *(("link", one["links"]) for one in summary["filters"])]
    for role, steps in paths:
        for step in steps:
            if step == [edit.model.id, edit.old.column]:
                if _still_fits(edit, summary, role if step is steps[-1] else "link"):
                    step[1] = edit.new.column
                else:
                    problems.append(_MISFIT)
    for one in summary["filters"]:
        if one["model"] == edit.model.id:
            after = carry_filter(edit, one["parts"])
            one["parts"] = after.parts
            if after.misfit:
                problems.append(_MISFIT)
            elif not all(carried.same_records for carried in after.carried):
                problems.append("Its filter is kept, but may pick other records.")
    if edit.new.archived:
        return summary, "It stops while the field is archived."
    return summary, " ".join(dict.fromkeys(problems)) or None


def _still_fits(edit: FieldEdit, summary: Definition, role: str) -> bool:
    new, kind = edit.new, edit.new.type
    if role == "link":
        return new.target == edit.old.target and not new.multiple
    if role == "date":
        return bool(kind.periods)
    if role in ("of", "times"):
        return fits(summary["op"], new)
    return kind.groupable and bool(kind.periods) == bool(edit.old.type.periods)


def _save(tile: Tile, definition: Definition, warning: str | None) -> None:
    tile.definition, tile.warning = definition, warning or tile.warning
