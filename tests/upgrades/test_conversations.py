"""A conversation from 0.1.0 is found, and goes on through each API."""

import sqlite3
from contextlib import closing
from types import SimpleNamespace

from myapp.core.db.transactions import transaction
from myapp.core.llm.choice import CHOSEN_MODEL, CONNECTIONS
from tests.support.chat import Chat
from tests.support.models import PROTOCOLS, stand_in_model
from tests.support.workspace import Workspace
from tests.upgrades.test_mended_tickets import kept_copy


def test_it_is_found_and_goes_on(new_settings, monkeypatch, request):
    settings = new_settings("sqlite")
    with closing(sqlite3.connect(kept_copy(settings))) as connection:
        stored = "SELECT id, user_id, title FROM conversations"
        conversation_id, user_id, title = connection.execute(stored).fetchone()
    ws = Workspace(settings)
    request.addfinalizer(ws.engine.dispose)
    with ws.context(), transaction():  # So that the environment's model is used.
        CHOSEN_MODEL.set("")
        CONNECTIONS.set({})
    chat = Chat(ws, SimpleNamespace(id=user_id))
    chat.id = conversation_id
    assert chat.id in chat.web.get("/chat/conversations", query_string={"search": title}).text
    for protocol in PROTOCOLS:
        with stand_in_model(ws, monkeypatch, protocol) as model:
            reply = chat.say()
            assert (reply.errors, reply.text) == ([], "Done.")
            assert title in model.requests[0].user_texts[0] and model.requests[0].results
