"""Compares what clients were told with what is stored."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from sqlalchemy import func, select, update

from benchmarks.faults.load import Attempt, approve, finish_conversation
from myapp.assistant.models import Conversation
from myapp.automations.models import Run
from myapp.changes.models import ProposedChange
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.files import StoredFile
from myapp.core.jobs.queue import Job
from myapp.data import catalog
from tests.support.deals import add_record, make_model
from tests.support.graphs import create, node, on, save

# Longer than a lease or a turn's heartbeat lasts.
SETTLE_SECONDS = 60

# What is wrong, and an example.
Problem = tuple[str, object]


def furnish(ws: Any, hook_url: str) -> None:
    """Each new deal starts a run that adds a task. For MCP's it then calls out, and adds another."""
    ws.admin = ws.add_user("admin", ["admin"])
    make_model(ws)
    make_model(ws, "tasks", [{"key": "name"}])
    title = "{{ trigger.record.title }}"
    steps = (
        create("first", name=title),
        node("which", "condition", left=title, op="contains", right="mcp-"),
        node("call", "http", url=hook_url),
        create("second", name=f"{title} called"),
    )
    save(ws, on("record.created", model="deals"), *steps, enabled=True)


def stored(ws: Any, query: Any) -> list[Any]:
    """The connection is closed again, or SQLite would never have to recover after a kill."""
    try:
        with ws.context():
            return list(db.session.scalars(query() if callable(query) else query))
    finally:
        ws.engine.dispose()


def _values(ws: Any, model_key: str, field_key: str) -> Counter[str]:
    def query() -> Any:
        model = catalog.model_by_key(model_key)
        column = model.table.c[model.field(field_key, "field").column]
        return select(column).where(column.is_not(None), model.table.c.deleted_at.is_(None))

    return Counter(stored(ws, query))


def eventually(condition: Callable[[], object], seconds: float = SETTLE_SECONDS) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.2)
    return True


def dwindles(ws: Any, query: Any) -> bool:
    """Whether the query's rows all go in the end. Slow is not stuck, so each step renews the wait."""
    while left := len(stored(ws, query)):
        if not eventually(lambda: len(stored(ws, query)) < left):
            return False
    return True


def write_problems(site: Any, attempts: list[Attempt]) -> Iterator[Problem]:
    found = _values(site.ws, "deals", "name") + _values(site.ws, "deals", "notes")
    browser = site.browser(site.ws.session_for(site.ws.admin))
    for attempt in attempts:
        counts = {found[mark] for mark in attempt.marks}
        if attempt.outcome == "wrong":
            yield "an unclear answer", attempt
        if attempt.is_acknowledged and 0 in counts:
            yield "a lost write", attempt
        if len(counts) > 1:
            yield "half a batch", attempt
        # A chat's refusal may be of the model's answer, after its write was confirmed.
        if "Nothing was saved" in attempt.told and any(counts) and not attempt.is_acknowledged:
            yield "a refused write that was saved", attempt
        if attempt.file and browser.get(attempt.file[0]).content != attempt.file[1]:
            yield "a lost file", attempt.file[0]


def approval_problems(site: Any, attempts: list[Attempt]) -> Iterator[Problem]:
    """A change is applied exactly if it says so. One that was cut off is approved again."""
    browser = site.browser(site.ws.session_for(site.ws.admin))
    found = _values(site.ws, "deals", "name")
    applied = set(stored(site.ws, select(ProposedChange.id).filter_by(status="applied")))
    for attempt in (one for one in attempts if one.change_id):
        if found[attempt.marks[0]] != (attempt.change_id in applied):
            yield "a change whose status is untrue", attempt
        elif not attempt.is_acknowledged and (
            approve(browser, attempt.change_id or "") == (attempt.change_id in applied)
        ):
            yield "a second approval that went wrong", attempt


def finish_work(site: Any) -> None:
    """Take up each interrupted conversation as its user would, and let the workers end theirs."""
    browser = site.browser(site.ws.session_for(site.ws.admin))

    def conversations_are_over() -> bool:
        unfinished = stored(site.ws, _OPEN_CONVERSATIONS)
        return all([finish_conversation(browser, one) for one in unfinished])  # noqa: C419

    eventually(conversations_are_over)
    dwindles(site.ws, select(Job.id).where(Job.due_at.is_not(None)))


_OPEN_CONVERSATIONS = select(Conversation.id).where(Conversation.state.not_in(("idle", "stopped")))


def state_problems(site: Any, hook_keys: list[str]) -> Iterator[Problem]:
    ws = site.ws
    deals, tasks = _values(ws, "deals", "name"), _values(ws, "tasks", "name")
    yield from (("a doubled write", name) for name, times in deals.items() if times > 1)
    called = [f"{name} called" for name in deals if name.startswith("mcp-")]
    for name in (*deals, *called):
        if tasks[name] != 1:
            yield "a step that did not happen once", f"{name}: {tasks[name]} times"
    (runs,) = stored(ws, select(func.count(Run.id)))
    if runs != deals.total():
        yield "runs that do not match their triggers", f"{runs} for {deals.total()}"
    if len(set(hook_keys)) != len(called):
        yield "calls without a key of their own", f"{len(set(hook_keys))} for {len(called)}"
    answered = stored(ws, select(Conversation.title).filter_by(state="idle"))
    yield from (("a conversation without its write", one) for one in answered if not deals[one])
    for what, query in {
        "a run that did not succeed": select(Run.id).where(Run.status != "succeeded"),
        "a job that did not succeed": select(Job.id).where(Job.status != "succeeded"),
        "a stuck conversation": _OPEN_CONVERSATIONS,
    }.items():
        yield from ((what, one) for one in stored(ws, query))


def unnoticed_damage(site: Any, attempts: list[Attempt], hook_keys: list[str]) -> set[str]:
    """Damage a sound workspace in each way that is checked, and return what the checks miss."""
    ws = site.ws
    done = {one.door: one for one in attempts if one.is_acknowledged and one.outcome == "done"}
    (found, *_) = ws.call(ws.admin, "monark_list_records", _named(done["batch"].marks[0]))["items"]
    ws.call(ws.admin, "monark_delete_record", {"id": found["id"]})
    add_record(ws, name=done["create"].marks[0])
    add_record(ws, "tasks", name=done["mcp"].marks[0])
    with ws.context(), transaction():
        db.session.execute(update(Run).values(status="running"))
        db.session.execute(update(Job).values(status="failed"))
        db.session.execute(update(ProposedChange).values(status="rejected"))
        db.session.execute(update(Conversation).values(title="chat-none"))
        one = select(func.min(Conversation.id)).scalar_subquery()
        db.session.execute(
            update(Conversation).where(Conversation.id == one).values(state="working")
        )
        for file in db.session.scalars(select(StoredFile)):
            file.path.write_bytes(b"")
    misled = replace(done["mcp"], outcome="wrong", told="Nothing was saved", is_acknowledged=False)
    problems = [
        *write_problems(site, [*done.values(), misled]),
        *approval_problems(site, [done["approval"]]),
        *state_problems(site, hook_keys[:1]),
    ]
    return _DAMAGE - {what for what, _ in problems}


def _named(name: str) -> dict[str, Any]:
    return {"key": "deals", "filter": [{"field": "name", "value": name}]}


_DAMAGE = {
    "an unclear answer",
    "a lost write",
    "half a batch",
    "a refused write that was saved",
    "a lost file",
    "a change whose status is untrue",
    "a doubled write",
    "a step that did not happen once",
    "runs that do not match their triggers",
    "calls without a key of their own",
    "a conversation without its write",
    "a run that did not succeed",
    "a job that did not succeed",
    "a stuck conversation",
}
