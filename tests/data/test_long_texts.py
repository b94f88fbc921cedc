"""A long text's history is stored as deltas, and reads back whole."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from myapp.changes.operations import undo_changes
from myapp.core.audit import activity
from myapp.core.util import codec
from myapp.core.util.deltas import delta_from, with_delta
from myapp.data.operations.history import revert_record
from tests.support.deals import add_record, make_model, read_record

pieces = st.lists(st.sampled_from(["a" * 40, "ab" * 700, "é𝄞\n" * 15, "x", "0123456789" * 9]))


@given(pieces.map("".join), pieces.map("".join), st.integers(0, 3000))
def test_a_delta_gives_the_text_back_within_its_limit(base, text, limit):
    if (delta := delta_from(base, text, limit)) is not None:
        assert with_delta(base, codec.loads(codec.dumps(delta))) == text
        assert sum(len(part) for part in delta if isinstance(part, str)) <= limit


def write(ws, record, notes):
    ws.call(ws.member, "monark_update_record", {"id": record["id"], "data": {"notes": notes}})


def stored_size(ws):
    return sum(len(codec.dumps([row.before, row.after])) for row in ws.activity("record."))


@pytest.fixture
def texts():
    """One line of 100 kB, and fifty small edits all over it."""
    chance = random.Random(1)
    texts = [" ".join(f"w{chance.randrange(10**8):08}" for _ in range(10_000))]
    for number in range(50):
        at = chance.randrange(len(texts[-1]))
        texts.append(f"{texts[-1][:at]}edit {number}{texts[-1][at + 3 :]}")
    return texts


@pytest.fixture
def record(ws, texts):
    make_model(ws)
    record = add_record(ws, name="Acme", notes=texts[0])
    for text in texts[1:]:
        write(ws, record, text)
    return record


def test_small_edits_take_little_room_and_can_be_undone_reverted_and_erased(ws, record, texts):
    ws.call(ws.member, "monark_delete_record", {"id": record["id"]})
    assert stored_size(ws) < 250_000
    *_, edited, deleted = ws.activity("record.")
    with ws.acting_as(ws.member) as actor:
        undo_changes(actor, [edited.change_id, deleted.change_id])
    assert read_record(ws, record)["data"]["notes"] == texts[-2]
    for version in (26, 1, 51):
        with ws.acting_as(ws.member) as actor:
            assert revert_record(actor, record["id"], version).data["notes"] == texts[version - 1]
    assert "edit 49" in ws.web(ws.member).get(f"/data/deals/{record['id']}").text
    ws.call(ws.member, "monark_delete_record", {"id": record["id"], "hard": True})
    assert stored_size(ws) < 1000


def test_listeners_get_whole_texts_and_a_rewritten_text_becomes_the_next_base(ws, texts):
    make_model(ws)
    record, heard = add_record(ws, name="Acme"), []
    series = [None, texts[0], texts[1], texts[0][::-1], texts[1][::-1], "Short", texts[2], texts[3]]
    with activity.recorded.connected_to(lambda _actor, entries: heard.extend(entries)):
        for text in series[1:]:
            write(ws, record, text)
    rows = ws.activity("record.updated")
    with ws.context():
        assert [row.entry for row in rows] == heard
    assert [text for entry in heard for text in entry.after.values()] == series[1:]
    assert stored_size(ws) < 310_000
