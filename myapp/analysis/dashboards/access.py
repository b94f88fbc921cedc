"""Who is offered a dashboard, and which of its tiles. Even a tile's title can tell of what it reads."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import ColumnElement, select

from myapp.analysis.dashboards.definitions import fields_used
from myapp.analysis.models import Dashboard, Tile
from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.db.transactions import lock
from myapp.core.errors import Forbidden, NotFound
from myapp.core.guards import requires
from myapp.data import catalog
from myapp.data.access import access_to, knows
from myapp.data.permissions import MANAGE_SCHEMA, READ, READ_SCHEMA, WRITE
from myapp.data.saved_views import SavedViewRow, is_offered

READERS = requires(READ_SCHEMA, READ)

# The viewer is told how many tiles are withheld, and nothing of those that are unknown.
Sight = Literal["seen", "withheld", "unknown"]


@dataclass(frozen=True)
class Board:
    """A dashboard as one actor may see it."""

    dashboard: Dashboard
    tiles: list[Tile]
    withheld: int
    editable: bool

    def tile(self, tile_id: str) -> Tile:
        for tile in self.tiles:
            if tile.id == tile_id:
                return tile
        raise NotFound("There is no such tile.")


def boards_of(actor: Actor, *conditions: ColumnElement[bool]) -> list[Board]:
    """By name. Someone else's is left out if it has tiles, and the actor sees none of them."""
    if not READERS.allows(actor):
        return []
    offered = Dashboard.shared | (Dashboard.owner_id == actor.user_id)
    found = db.session.execute(
        select(Dashboard, Tile)
        .outerjoin(Tile)
        .where(offered, *conditions)
        .order_by(Tile.position)
        .execution_options(populate_existing=True)
    )
    tiles: dict[Dashboard, list[Tile]] = defaultdict(list)
    for dashboard, tile in found.all():
        tiles[dashboard] += [tile] if tile else []
    boards = [board for pair in tiles.items() if (board := _as_seen(actor, *pair))]
    return sorted(boards, key=lambda board: (board.dashboard.name.casefold(), board.dashboard.id))


def access_board(actor: Actor, dashboard_id: str) -> Board:
    if boards := boards_of(actor, Dashboard.id == dashboard_id):
        return boards[0]
    raise NotFound("There is no such dashboard.")


def editable_board(actor: Actor, dashboard_id: str) -> Board:
    if not (board := access_board(actor, dashboard_id)).editable:
        raise Forbidden(
            "A dashboard is changed by whoever made it, or by those who manage the models."
        )
    return board


def board_for_change(actor: Actor, dashboard_id: str) -> Board:
    """Nobody else changes it until the transaction ends."""
    lock(dashboard_id)
    return editable_board(actor, dashboard_id)


def may_share(actor: Actor) -> bool:
    return WRITE.met_by(actor) or actor.can(MANAGE_SCHEMA)


def sight_of(actor: Actor, tile: Tile) -> Sight:
    models = [catalog.every_model().get(one) for one in tile.definition["models"]]
    if any(model and not knows(actor, model) for model in models):
        return "unknown"
    # Nothing says any more who knew of a model that was erased.
    if None in models and not (actor.is_admin or tile.author_id == actor.user_id):
        return "unknown"
    for model in filter(None, models):
        access = access_to(actor, model)
        if not access.may("read") or not all(map(access.sees, fields_used(tile.definition, model))):
            return "withheld"
        view_id = tile.definition.get("view")
        view = db.session.get(SavedViewRow, view_id) if view_id else None
        if view and not is_offered(access, view):
            return "withheld"
    return "seen"


def _as_seen(actor: Actor, dashboard: Dashboard, tiles: Sequence[Tile]) -> Board | None:
    sights = [sight_of(actor, tile) for tile in tiles]
    seen = [tile for tile, sight in zip(tiles, sights, strict=True) if sight == "seen"]
    is_own = dashboard.owner_id == actor.user_id
    if tiles and not seen and not is_own:
        return None
    editable = is_own or actor.can(MANAGE_SCHEMA)
    return Board(dashboard, seen, sights.count("withheld"), editable)
