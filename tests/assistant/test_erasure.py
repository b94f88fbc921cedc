"""An erased record leaves the conversations that read it."""

import json

from sqlalchemy import select

from myapp.assistant.models import Call, ChatMessage
from myapp.core.db import db
from tests.support.chat import Chat
from tests.support.deals import add_record, read_record
from tests.support.models import Calls


def stored(ws):
    with ws.context():
        tables = (Call.__table__, ChatMessage.__table__)
        return repr([db.session.execute(select(table)).all() for table in tables])


def erase(ws, record):
    ws.call(ws.admin, "monark_delete_record", {"id": record["id"], "hard": True})
    ws.run_jobs()


def test_all_that_the_model_read_and_said_since_goes_and_the_chat_goes_on(
    ws, each_model, chat, deal
):
    other, bystander = add_record(ws, name="Globex"), Chat(ws, ws.teammate)
    each_model.will(
        "Good morning.",
        Calls(("monark_list_records", {"key": "deals", "search": "Acme"}), text="Seeking Acme."),
        "Acme is a lead.",
        Calls(
            ("monark_get_model", {"key": "Acme"}),
            ("monark_update_record", {"id": other["id"], "data": {"stage": "won"}}),
        ),
        "Unlike Acme, it is won.",
        Calls(("monark_get_record", {"id": other["id"]})),
        "Globex is won.",
    )
    chat.say("Hello")
    chat.say("Find that deal")
    update = chat.say("Win the other").calls[1]
    chat.confirm(update)
    bystander.say("And the other?")

    erase(ws, deal)

    assert "Acme" not in stored(ws)
    assert all(
        words in chat.page() for words in ("Good morning.", "Find that deal", "later erased")
    )
    assert "Globex is won." in bystander.page()
    assert chat.say("Still there?").errors == []
    assert "Acme" not in json.dumps(each_model.requests[-1].body)
    chat.undo(update)
    assert read_record(ws, other)["data"]["stage"] is None


def test_its_title_on_screen_goes_too(ws, model, chat, deal):
    model.will("That is Acme.")
    chat.say("What is this?", context={"subject": deal["id"]})
    ws.call(ws.admin, "monark_delete_record", {"id": deal["id"]})
    ws.run_jobs()
    assert stored(ws).count("Acme") >= 2
    erase(ws, deal)
    assert "Acme" not in stored(ws)


def test_a_card_that_waits_may_be_decided_first_but_not_for_ever(
    ws, model, chat, deal, advance_clock
):
    read = Calls(("monark_get_record", {"id": deal["id"]}))
    copy = Calls(("monark_create_record", {"key": "deals", "data": {"name": "Like Acme"}}))
    absent = Chat(ws, ws.teammate)
    model.will(read, copy, read, copy, "Made one like Acme.")
    decided, left = chat.say().calls[-1], absent.say().calls[-1]

    erase(ws, deal)
    assert chat.confirm(decided).statuses == ["succeeded"]
    advance_clock(minutes=11)
    ws.run_jobs()

    assert "Acme" not in stored(ws)
    assert absent.decide("confirm", left).status_code == 409
