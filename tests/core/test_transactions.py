import threading
from contextlib import suppress
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import delete, text
from sqlalchemy.exc import DBAPIError

from myapp.core.db import db
from myapp.core.db.transactions import after_commit, rehearsal, release_connection, transaction
from myapp.core.errors import Unavailable
from myapp.core.preferences import ORGANIZATION_NAME, Preference, StoredPreference

COLOUR = Preference("test.colour", "none")


def test_a_savepoint_goes_with_the_transaction_around_it(ws):
    with ws.context():
        with suppress(ZeroDivisionError), transaction():
            with transaction():
                COLOUR.set("red")
            assert COLOUR.get() == "red"
            raise ZeroDivisionError
        assert COLOUR.get() == "none"


def test_only_what_was_committed_is_followed_up(ws):
    done = []
    with ws.context():
        with transaction():
            ORGANIZATION_NAME.set("Kept")
            after_commit(lambda: done.append("kept"))
            with rehearsal():
                COLOUR.set("red")
                after_commit(lambda: done.append("rehearsed"))
            assert done == []
        assert (done, ORGANIZATION_NAME.get(), COLOUR.get()) == (["kept"], "Kept", "none")


def test_a_change_outside_a_transaction_is_an_error(ws):
    with ws.context():
        COLOUR.set("red")
        with pytest.raises(RuntimeError, match="only inside"):
            db.session.flush()


def test_the_cache_sees_a_change_made_elsewhere(ws):
    with ws.context():
        assert COLOUR.get() == "none"
        with ws.context(), transaction():
            COLOUR.set("red")
        release_connection()
        assert COLOUR.get() == "red"


@pytest.mark.one_database
def test_a_long_write_holds_up_no_read(ws):
    api, writing, finished = ws.with_token(ws.member), threading.Event(), threading.Event()

    def write():
        with ws.context(), transaction():
            writing.set()
            finished.wait(20)

    writer = threading.Thread(target=write)
    writer.start()
    writing.wait()
    try:
        assert api.get("/api/v1/me").status_code == 200
        if ws.engine.dialect.name == "sqlite":
            with ws.context(), pytest.raises(Unavailable), transaction(wait=False):
                COLOUR.set("red")
        assert writer.is_alive()
    finally:
        finished.set()
        writer.join()


def test_any_nesting_keeps_just_the_blocks_that_ended_well(ws):
    blocks = st.recursive(
        st.just("write"),
        lambda inner: st.tuples(
            st.lists(inner, max_size=3), st.sampled_from(["ends", "raises", "errs"])
        ),
        max_leaves=8,
    )

    def run(step, names):
        """Returns what it should have kept."""
        if step == "write":
            Preference(name := next(names), "").set("written")
            return [name]
        steps, end = step
        with suppress(ZeroDivisionError, DBAPIError), transaction():
            kept = [name for inner in steps for name in run(inner, names)]
            if end == "errs":
                db.session.execute(text("SELECT nothing FROM nowhere"))
            if end == "raises":
                raise ZeroDivisionError
            return kept
        return []

    @settings(max_examples=40)
    @given(st.lists(blocks, max_size=4))
    def check(steps):
        ours = StoredPreference.key.startswith("nested.")
        with ws.context():
            kept = run((steps, "ends"), (f"nested.{number}" for number in count()))
            with transaction():
                stored = db.session.scalars(
                    delete(StoredPreference).where(ours).returning(StoredPreference.key)
                )
                assert sorted(stored) == sorted(kept)

    check()
