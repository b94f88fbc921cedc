"""Making and changing dashboards. A question's definition is checked before any lock is taken."""

from typing import Any

from sqlalchemy import delete, select

from myapp.analysis.area import analysis
from myapp.analysis.dashboards.access import READERS, board_for_change, may_share
from myapp.analysis.models import Dashboard, Tile
from myapp.analysis.questions.base import Definition
from myapp.analysis.questions.statements import Statement
from myapp.analysis.schemas import (
    MAX_TILES,
    CreateDashboard,
    DashboardInfo,
    DashboardSettings,
    TileSettings,
)
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.db import db, paging
from myapp.core.db.transactions import transaction
from myapp.core.errors import Forbidden, Invalid, TooLarge
from myapp.core.guards import requires
from myapp.core.web.urls import absolute_url
from myapp.data.permissions import READ, READ_SCHEMA, WRITE

DASHBOARD = "dashboard"
CREATED = "dashboard.created"
MAX_DASHBOARDS = 100


# A credential that may only read makes none.
@analysis.tool("monark_create_dashboard", label="Build a dashboard", writes=True, creates=True)
@requires(READ_SCHEMA, READ, WRITE)
def build_dashboard(actor: Actor, args: CreateDashboard) -> DashboardInfo:
    """Make a dashboard with all its tiles in one call. A tile's sql is as for monark_query. A number
    takes one row; a chart takes a label, perhaps a series, and then numbers. To follow the date range,
    and give a number its change on the last period, write: where day::date between $from and $to."""
    tiles: list[tuple[TileSettings, Definition]] = []
    for position, tile in enumerate(args.tiles):
        try:
            tiles.append((tile, Statement(actor, tile.sql).definition()))
        except Invalid as error:
            problem = error.fields.get("sql", error.message)
            raise Invalid.at(f"tiles.{position}.sql", problem) from None
    made = create_dashboard(actor, args, tiles)
    return DashboardInfo(id=made.id, name=made.name, url=absolute_url(made.path))


@READERS
@transaction()
def create_dashboard(
    actor: Actor, settings: DashboardSettings, tiles: list[tuple[TileSettings, Definition]]
) -> Dashboard:
    if paging.count(select(Dashboard).filter_by(owner_id=actor.me)) >= MAX_DASHBOARDS:
        raise TooLarge(f"You may have at most {MAX_DASHBOARDS} dashboards.")
    dashboard = Dashboard(owner_id=actor.me, shared=False)
    _apply(actor, dashboard, settings)
    db.session.add(dashboard)
    db.session.flush()
    made = [_new_tile(actor, dashboard, position, *tile) for position, tile in enumerate(tiles)]
    _log(actor, CREATED, dashboard, None, _facts(dashboard) | {"tiles": [one.id for one in made]})
    return dashboard


@READERS
@transaction()
def change_dashboard(actor: Actor, dashboard_id: str, settings: DashboardSettings) -> None:
    dashboard = board_for_change(actor, dashboard_id).dashboard
    before = _facts(dashboard)
    _apply(actor, dashboard, settings)
    if (after := _facts(dashboard)) != before:
        _log(actor, "dashboard.updated", dashboard, before, after)


@READERS
@transaction()
def delete_dashboard(actor: Actor, dashboard_id: str) -> None:
    dashboard = board_for_change(actor, dashboard_id).dashboard
    _log(actor, "dashboard.deleted", dashboard, _facts(dashboard), None)
    db.session.execute(delete(Tile).filter_by(dashboard_id=dashboard.id))
    db.session.delete(dashboard)


@READERS
@transaction()
def add_tile(
    actor: Actor, dashboard_id: str, settings: TileSettings, definition: Definition
) -> Tile:
    dashboard = board_for_change(actor, dashboard_id).dashboard
    if len(others := _every_tile(dashboard)) >= MAX_TILES:
        raise TooLarge(f"A dashboard may have at most {MAX_TILES} tiles.")
    tile = _new_tile(
        actor, dashboard, others[-1].position + 1 if others else 0, settings, definition
    )
    _log(actor, "dashboard.tile_added", dashboard, {}, {"tiles": [tile.id]})
    return tile


@READERS
@transaction()
def change_tile(
    actor: Actor,
    dashboard_id: str,
    tile_id: str,
    settings: TileSettings,
    definition: Definition | None,
) -> None:
    board = board_for_change(actor, dashboard_id)
    _fill(actor, board.tile(tile_id), settings, definition)
    _log(actor, "dashboard.tile_changed", board.dashboard, {}, {"tiles": [tile_id]})


@READERS
@transaction()
def move_tile(actor: Actor, dashboard_id: str, tile_id: str, before_id: str | None) -> None:
    """Before another tile, or else to the end. The others keep their order, seen or not."""
    board = board_for_change(actor, dashboard_id)
    tile, before = board.tile(tile_id), board.tile(before_id) if before_id else None
    tiles = _every_tile(board.dashboard)
    order = [other for other in tiles if other is not tile]
    order.insert(order.index(before) if before and before is not tile else len(order), tile)
    if order != tiles and before is not tile:
        for position, one in enumerate(order):
            one.position = position
        _log(actor, "dashboard.tile_moved", board.dashboard, {}, {"tiles": [tile_id]})


@READERS
@transaction()
def remove_tile(actor: Actor, dashboard_id: str, tile_id: str) -> None:
    board = board_for_change(actor, dashboard_id)
    db.session.delete(board.tile(tile_id))
    _log(actor, "dashboard.tile_removed", board.dashboard, {}, {"tiles": [tile_id]})


def _apply(actor: Actor, dashboard: Dashboard, settings: DashboardSettings) -> None:
    if settings.shared and not dashboard.shared and not may_share(actor):
        raise Forbidden("Only those who may change records can share a dashboard.")
    dashboard.name, dashboard.shared, dashboard.range = (
        settings.name,
        settings.shared,
        settings.range,
    )


def _every_tile(dashboard: Dashboard) -> list[Tile]:
    tiles = select(Tile).filter_by(dashboard_id=dashboard.id).order_by(Tile.position)
    return list(db.session.scalars(tiles))


def _new_tile(
    actor: Actor,
    dashboard: Dashboard,
    position: int,
    settings: TileSettings,
    definition: Definition,
) -> Tile:
    tile = Tile(dashboard_id=dashboard.id, position=position)
    _fill(actor, tile, settings, definition)
    db.session.add(tile)
    db.session.flush()
    return tile


def _fill(actor: Actor, tile: Tile, settings: TileSettings, definition: Definition | None) -> None:
    tile.title, tile.kind = settings.title, settings.kind
    tile.width = settings.width or ("quarter" if settings.kind == "number" else "half")
    if definition:
        tile.definition, tile.author_id, tile.warning = definition, actor.me, None


def _facts(dashboard: Dashboard) -> dict[str, Any]:
    return {name: getattr(dashboard, name) for name in ("name", "shared", "range", "owner_id")}


def _log(
    actor: Actor,
    action: str,
    dashboard: Dashboard,
    before: dict[str, Any] | None,
    after: dict[str, Any] | None,
) -> None:
    """Tiles go by their ids alone, since who may read a title or a statement can change."""
    dashboard.version += action != CREATED
    activity.record(actor, Entry(action, DASHBOARD, dashboard.id, before, after, dashboard.version))
