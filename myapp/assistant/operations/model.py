"""The workspace's model, and what it has been used for."""

from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from sqlalchemy import func, select

from myapp.accounts import directory
from myapp.assistant import catalog
from myapp.assistant.chat.prompt import new_briefing
from myapp.assistant.chat.toolbox import toolbox_with
from myapp.assistant.models import TokenUse
from myapp.assistant.operations.addresses import check_secret, origin_of
from myapp.assistant.permissions import MANAGE_ASSISTANTS
from myapp.assistant.schemas import Connection, ModelSettings
from myapp.core import llm
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.db import db
from myapp.core.db.transactions import lock, transaction
from myapp.core.errors import Invalid, choices
from myapp.core.guards import requires
from myapp.core.llm.choice import (
    CHOSEN_MODEL,
    CONNECTIONS,
    PROVIDERS,
    Endpoint,
    endpoint_at,
    workspace_model,
)
from myapp.core.llm.trial import Finding, try_out
from myapp.core.util import clock, crypto

MODEL_CHOICE = "model_choice"
_TRIED_RESULT_BYTES = 20_000


@dataclass(frozen=True)
class UserTokens:
    name: str
    conversations: int
    steps: int
    input: int
    cached: int
    output: int


@requires(MANAGE_ASSISTANTS)
@transaction()
def choose_model(actor: Actor, args: ModelSettings) -> None:
    lock("model")
    connection = _connection(args)
    host = args.base_url and origin_of(args.base_url, "baseUrl")
    model = f"{args.provider}:{args.name.removeprefix(f'{args.provider}:')}"
    _change(actor, model, CONNECTIONS.get() | {args.provider: connection}, host)
    _endpoint(args.provider, connection)


@requires(MANAGE_ASSISTANTS)
def list_models(actor: Actor, args: Connection) -> list[str]:
    """For a connection as it is typed, before it is saved."""
    return llm.model_names(_endpoint(args.provider, _connection(args)))


@requires(MANAGE_ASSISTANTS)
@transaction()
def forget_model(actor: Actor) -> None:
    """Drop the choice and every stored key. `MONARK_MODEL` applies again, if it is set."""
    _change(actor, "", {}, "")


@requires(MANAGE_ASSISTANTS)
def try_model(actor: Actor) -> list[Finding]:
    """With what the built-in assistant would send for this admin."""
    profile = next(iter(catalog.assistants().values()))
    briefing = new_briefing(toolbox_with(actor, replace(profile, model="")))
    result_bytes = min(briefing.room.history * 3 // 4, _TRIED_RESULT_BYTES)
    return list(try_out(llm.endpoint(), briefing.system, briefing.tools, result_bytes))


@requires(MANAGE_ASSISTANTS)
def token_use(actor: Actor, days: int) -> list[UserTokens]:
    """The heaviest user first. Admins see these sums, and never a conversation."""
    sums = [func.sum(column) for column in (TokenUse.input, TokenUse.cached, TokenUse.output)]
    rows = db.session.execute(
        select(
            TokenUse.user_id, func.count(TokenUse.conversation_id.distinct()), func.count(), *sums
        )
        .where(TokenUse.at >= clock.now() - timedelta(days=days))
        .group_by(TokenUse.user_id)
    )
    users = [UserTokens(directory.name_of(user), *map(int, counts)) for user, *counts in rows]
    return sorted(users, key=lambda user: -user.input - user.output)


def _connection(args: Connection) -> dict[str, Any]:
    """A stored key follows to another path, but never to another host."""
    if args.provider not in PROVIDERS:
        raise Invalid.at("provider", f"Valid: {choices(PROVIDERS)}.")
    host = args.base_url and origin_of(args.base_url, "baseUrl")
    check_secret(args.key, "key")
    stored = CONNECTIONS.get().get(args.provider, {})
    base_url = (
        args.base_url.rstrip("/").removesuffix("/chat/completions").removesuffix("/responses")
    )
    kept = "" if args.forget_key or args.key else stored.get("key", "")
    if kept and host != (stored["base_url"] and origin_of(stored["base_url"], "baseUrl")):
        raise Invalid.at(
            "key",
            "The stored key is never sent to another host. Enter the key for this address, "
            "or tick “Forget the stored key” if it needs none.",
        )
    key = crypto.encrypt(args.key) if args.key else kept
    return {"base_url": base_url, "key": key, "api": args.api, "compact": args.compact}


def _endpoint(provider: str, connection: dict[str, Any]) -> Endpoint:
    try:
        return endpoint_at(provider, "", connection)
    except llm.ModelError:
        raise Invalid.at("key", "Enter the API key, or the address of a server.") from None


def _change(actor: Actor, model: str, connections: dict[str, dict[str, Any]], host: str) -> None:
    before = {"model": workspace_model() or None}
    CHOSEN_MODEL.set(model)
    CONNECTIONS.set(connections)
    after = {"model": workspace_model() or None, "host": host or None}
    activity.record(actor, Entry("model_choice.updated", MODEL_CHOICE, "workspace", before, after))
