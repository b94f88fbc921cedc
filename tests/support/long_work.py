"""Makes a few records count as many, and stops long work between its steps."""

from contextlib import contextmanager

import pytest
from sqlalchemy import func, inspect, select

from myapp.core.db import db
from myapp.data import catalog
from myapp.data.importing import loading
from myapp.data.long_work import follow_ups, running, steps
from myapp.data.models import FollowUp, Lease, RecordLink


class Killed(BaseException):
    pass


def treat_as_large(monkeypatch, rows_a_step=4):
    monkeypatch.setattr(running, "SMALL_ROWS", 2)
    monkeypatch.setattr(loading, "SMALL_IMPORT", 2)
    monkeypatch.setattr(steps, "FIRST_ROWS", rows_a_step)
    monkeypatch.setattr(steps, "MAX_ROWS", rows_a_step)
    monkeypatch.setattr(follow_ups, "GRACE_SECONDS", 0)


@contextmanager
def between_steps(look):
    """Calls `look` with the number of each step, once that has committed."""
    taken = []

    def pause():
        taken.append(1)
        look(len(taken))

    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(steps, "_let_others_write", pause)
        yield taken


def killed_after(step, action):
    """Whether the action was stopped there. Like a killed process, it tidies nothing."""

    def die(number):
        if number == step:
            raise Killed

    with pytest.MonkeyPatch.context() as monkeypatch, between_steps(die):
        monkeypatch.setattr(running, "_abandon", lambda _work: None)
        try:
            action()
        except Killed:
            return True
    return False


def leftovers():
    """Inside an app context: whatever of long work is still in the database."""
    models = catalog.every_model().values()
    in_use = {model.table.name for model in models}
    names = inspect(db.session.connection()).get_table_names()
    found = [
        n for n in names if n.startswith("records_") and n.partition("_search")[0] not in in_use
    ]
    sets = {field.link_set for model in models for field in model.every_field}
    found += set(db.session.scalars(select(RecordLink.link_set).distinct())) - sets
    counts = {
        kind: db.session.scalar(select(func.count()).select_from(kind))
        for kind in (Lease, FollowUp)
    }
    return found + [kind.__tablename__ for kind, count in counts.items() if count]
