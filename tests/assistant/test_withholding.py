import pytest

from tests.support.models import Calls
from tests.support.pages import add_page, limit_page


@pytest.mark.parametrize("how", ["call", "on screen"])
def test_a_conversation_is_withheld_from_where_it_read_a_page_that_is_now_private(
    ws, model, chat, how
):
    page = add_page(ws, "Zebra pay", "Okapi earns most.")
    model.will("Good morning.")
    chat.say("Hello")
    model.will(*[Calls(("wiki_get_page", {"id": page}))] * (how == "call"), "It is Okapi.")
    reply = chat.say("Who?", context={"path": f"/wiki/{page}"} if how == "on screen" else None)

    def shown():
        paths = [chat.id, f"{chat.id}/export?format=json", f"{chat.id}/turns/2"]
        paths += [f"calls/{call['id']}" for call in reply.calls]
        return ["Okapi" in chat.web.get(f"/chat/{path}").text for path in paths] + [
            chat.id in chat.web.get("/chat/conversations?search=okapi").text
        ]

    limit_page(ws, page, edit=[ws.teammate])
    assert not any(shown())
    assert all(words in chat.page() for words in ("Good morning.", "Who?", "no longer shared"))
    assert "Zebra" not in chat.page()
    assert chat.send("Say it again").status_code == 409
    limit_page(ws, page, "read")
    assert all(shown())
