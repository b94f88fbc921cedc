"""An admin's choices for search. They have no tool."""

import re

from myapp.accounts.permissions import MANAGE_ORGANIZATION
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.audit.subjects import Change, Link, plain_changes, shown_with
from myapp.core.db.transactions import transaction
from myapp.core.errors import Forbidden, Invalid, Unavailable
from myapp.core.guards import requires
from myapp.wiki.access import lock_wiki
from myapp.wiki.area import SEARCH_SETTINGS_PATH, wiki
from myapp.wiki.schemas import SearchSettings
from myapp.wiki.search import embedding, local_model, meaning
from myapp.wiki.search.settings import DEFAULT_LOCAL_MODEL, LANGUAGE, LOCAL, MODEL, PROBLEM

_SUBJECT = "wiki_search"
_HUB_NAME = re.compile(r"[A-Za-z0-9][\w.-]*/[A-Za-z0-9][\w.-]*", re.ASCII)


@requires(MANAGE_ORGANIZATION, session_only=True)
def change_search(actor: Actor, args: SearchSettings) -> None:
    model = _model_of(args)
    if model != MODEL.get() and not actor.is_admin:
        raise Forbidden("Only an admin can choose this, as the model reads private pages too.")
    if model and model != MODEL.get():
        _try_out(model)
    with transaction():
        lock_wiki()
        before = {"language": LANGUAGE.get(), "model": MODEL.get() or None}
        after = {"language": args.language, "model": model or None}
        if before == after:
            return
        if model != MODEL.get():
            embedding.forget()
            PROBLEM.set("")
        LANGUAGE.set(args.language)
        MODEL.set(model)
        embedding.schedule()
        activity.record(actor, Entry("wiki_search.changed", _SUBJECT, _SUBJECT, before, after))


def _model_of(args: SearchSettings) -> str:
    if args.source == LOCAL:
        if not _HUB_NAME.fullmatch(name := args.local_model.strip() or DEFAULT_LOCAL_MODEL):
            raise Invalid.at("localModel", "Give its name on Hugging Face, as OWNER/NAME.")
        return f"{LOCAL}:{name}"
    if args.source == "openai" and not args.provider_model.strip():
        raise Invalid.at("providerModel", "Give the name of the provider's embedding model.")
    return f"openai:{args.provider_model.strip()}" if args.source == "openai" else ""


def _try_out(model: str) -> None:
    if not model.startswith(LOCAL):
        try:
            meaning.embed(model, ["A test"], is_question=True)
        except Unavailable as error:
            raise Invalid.at("providerModel", error.message) from None
    elif not local_model.is_installed():
        raise Invalid.at("source", local_model.NOT_INSTALLED)


def _describe(entry: Entry) -> Change:
    return Change(entry.action, Link("Wiki search", SEARCH_SETTINGS_PATH), plain_changes(entry))


wiki.subject_types.append(shown_with(_SUBJECT, MANAGE_ORGANIZATION, _describe))
