"""Lists that are ordered by their latest activity miss no row that moves to the top meanwhile."""

from myapp.assistant.operations.conversations import list_conversations
from myapp.assistant.schemas import ListConversations
from myapp.core.db.transactions import transaction
from myapp.core.schemas import PageArguments
from myapp.inbox.delivering import deliver
from myapp.inbox.operations import my_notifications
from tests.support.chat import Chat
from tests.support.models import stand_in_model


def walk(ws, listing, arguments, *, meanwhile):
    titles, cursor = [], None
    while cursor or not titles:
        with ws.acting_as(ws.member) as actor:
            page = listing(actor, arguments(limit=1, cursor=cursor))
            titles += [row.title for row in page.rows]
        if cursor is None:
            meanwhile()
        cursor = page.next_cursor
    return titles


def test_a_notification_that_is_repeated(ws):
    def notify(title):
        with ws.context(), transaction():
            same = dict.fromkeys(("sender", "source_id", "message", "link"), "")
            deliver(ws.member.id, title=title, topic=title, **same)

    for title in "ABC":
        notify(title)
    assert walk(ws, my_notifications, PageArguments, meanwhile=lambda: notify("A")) == list("CBA")


def test_a_conversation_that_goes_on(ws, monkeypatch):
    chats = {title: Chat(ws, ws.member) for title in "ABC"}
    with stand_in_model(ws, monkeypatch):
        for title, chat in chats.items():
            chat.say(title)
        listed = walk(ws, list_conversations, ListConversations, meanwhile=chats["A"].say)
    assert listed == list("CBA")
