"""Makes a few records count as many, and stops long work between its steps."""

from contextlib import contextmanager

import pytest
from sqlalchemy import select

from myapp.core.db import db
from myapp.data.importing import loading
from myapp.data.long_work import follow_ups, running, steps
from myapp.data.models import FollowUp, Lease
from myapp.monitoring.check.long_work import unused_storage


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
    waiting = [
        kind.__tablename__ for kind in (Lease, FollowUp) if db.session.scalar(select(kind.id))
    ]
    return unused_storage() + waiting
