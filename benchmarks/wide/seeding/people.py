"""Users, roles, tokens and connected apps."""

from benchmarks.wide.seeding.bulk import Known, insert_all, rows_of
from benchmarks.wide.sizes import Size
from myapp.accounts.actors import host_actor
from myapp.accounts.operations.users import add_user
from myapp.accounts.schemas import NewUser
from myapp.core.db.transactions import transaction
from myapp.core.registry import exposable_areas
from myapp.core.util.ids import digest, new_id
from myapp.data.permissions import ACTIONS, READ_SCHEMA, record_permission
from myapp.mcp.operations import change_exposure
from myapp.oauth.models import Application, Grant, Token
from tests.support.oauth import App
from tests.support.workspace import Workspace

# Each has a role of its own name, with a row rule on deals, which `records` sets.
RULED = ("by-owner", "by-company", "by-either")
CAST = ("admin", "member", *RULED)
_ON_RECORDS = [READ_SCHEMA, *map(record_permission, ACTIONS)]


def seed(ws: Workspace, size: Size, _known: Known) -> Known:
    roles = {key: ws.set_role(key, *_ON_RECORDS) for key in RULED}
    teams = [f"team-{number}" for number in range(size.roles)]
    roles |= {key: ws.set_role(key, *_ON_RECORDS) for key in teams}
    cast = {name: ws.add_user(name, [name]) for name in CAST}
    with ws.context(), transaction():
        users = [person.id for person in cast.values()]
        for number in range(size.users - len(users)):
            held = ["member", teams[number % len(teams)]]
            new = NewUser(email=f"user{number}@example.com", name=f"Sample {number}", roles=held)
            users.append(add_user(host_actor(), new).id)
        change_exposure(host_actor(), {area.name: True for area in exposable_areas()})
    for _ in range(size.own_tokens):
        ws.token(cast["member"])
    app = App(ws)
    app.connect(cast["member"])
    return {
        "users": users,
        "role_ids": roles,
        "team": roles[teams[0]],
        "colleague": users[-1],
        "tokens": {name: ws.token(person) for name, person in cast.items()},
        "application": _connect_everyone(ws, size, users),
        "client_id": app.client_id,
        "verifier": app.verifier,
        "consent": app.address().partition("?")[2],
        **{name: person.id for name, person in cast.items()},
    }


def _connect_everyone(ws: Workspace, size: Size, users: list[str]) -> str:
    """Everyone uses the first app, and one of the others."""
    with ws.context(), transaction():
        (first,), (grant,), tokens = rows_of(Application), rows_of(Grant), rows_of(Token)
        others = [new_id("app") for _ in range(size.oauth_applications)]
        insert_all(Application, (first | {"id": one, "client_id": one} for one in others))
        grants = [
            grant | {"id": new_id("grt"), "user_id": user, "application_id": application}
            for number, user in enumerate(users)
            for application in (first["id"], others[number % len(others)])
        ]
        insert_all(Grant, grants)
        insert_all(
            Token,
            (
                token | {"digest": digest(new_id("")), "grant_id": one["id"]}
                for one in grants
                for token in tokens
            ),
        )
    return str(first["id"])
