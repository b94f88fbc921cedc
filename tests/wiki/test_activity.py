"""Confirm cards, Undo and events."""

import pytest

from myapp.accounts.actors import actor_for
from myapp.core.audit.previews import describe, preview
from myapp.core.audit.subjects import FieldChange
from myapp.core.errors import Conflict, Forbidden
from myapp.core.registry import registry
from tests.support.pages import AUTHOR, add_page, edit_page, outline, read_page


def card(ws, tool, **arguments):
    with ws.context():
        actor = actor_for(ws.member.id, "assistant", opt_ins=tuple(AUTHOR))
        return preview(actor, registry().tool(tool), arguments)


def last_entry(ws):
    return ws.activity("page.")[-1].entry


def undo(ws, entry, user=None):
    with ws.acting_as(user or ws.member) as actor:
        registry().subject_types["page"].undo(actor, entry)


def test_cards_show_the_change_and_make_none(ws):
    top = add_page(ws, "Top")
    page = add_page(ws, "Guide", "Old text", under=top)
    edit = card(ws, "wiki_edit_content", id=page, version=2, find="Old", replace="New")
    assert edit.changes[0].subject.title == "Guide"
    assert edit.changes[0].fields == [FieldChange("Text", "Old text", "New text", is_text=True)]
    move = card(ws, "wiki_move_page", id=page, beforeId=top)
    assert move.changes[0].fields == [FieldChange("Place", "Under Top", "Top level, before Top")]
    create = card(ws, "wiki_create_page", title="New")
    assert FieldChange("Title", None, "New") in create.changes[0].fields
    assert create.fingerprint == card(ws, "wiki_create_page", title="New").fingerprint
    assert outline(ws) == ["Top", "Top/Guide"]
    assert ws.call(ws.member, "wiki_search", {"query": "new"})["items"] == []
    assert "Old text" not in str(last_entry(ws))


def test_a_delete_card_names_what_goes_along_and_notices_changes_to_it(ws):
    top = add_page(ws, "Top")
    child = add_page(ws, "Child", under=top)
    first = card(ws, "wiki_delete_page", id=top)
    assert first.effects[0] == "1 page under it goes to the trash too: “Child”."
    assert first.fingerprint == card(ws, "wiki_delete_page", id=top).fingerprint
    edit_page(ws, child, append="New work")
    assert first.fingerprint != card(ws, "wiki_delete_page", id=top).fingerprint


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("wiki_create_page", lambda ids: {"title": "New"}),
        ("wiki_update_page", lambda ids: {"id": ids[0], "title": "Z", "icon": "📘"}),
        ("wiki_move_page", lambda ids: {"id": ids[0], "newParentId": ids[1]}),
        ("wiki_move_page", lambda ids: {"id": ids[1], "beforeId": ids[0]}),
        ("wiki_delete_page", lambda ids: {"id": ids[0]}),
        ("wiki_edit_content", lambda ids: {"id": ids[0], "version": 2, "append": "More"}),
    ],
)
def test_every_write_is_undone_once(ws, tool, arguments):
    ids = [add_page(ws, "A", "Text"), add_page(ws, "B"), add_page(ws, "C")]
    add_page(ws, "D", under=ids[0])
    ws.call(ws.member, tool, arguments(ids), opt_ins=AUTHOR)
    entry = last_entry(ws)

    with pytest.raises(Forbidden):
        undo(ws, entry, ws.viewer)
    undo(ws, entry)
    assert outline(ws) == ["A", "A/D", "B", "C"]
    assert (read_page(ws, ids[0])["content"], read_page(ws, ids[0])["icon"]) == ("Text", None)
    with pytest.raises(Conflict):
        undo(ws, entry)


def test_undoing_an_edit_keeps_later_edits_elsewhere(ws):
    page = add_page(ws, "Guide", "one\n\ntwo")
    edit_page(ws, page, find="one", replace="1")
    entry = last_entry(ws)
    edit_page(ws, page, find="two", replace="2")
    second = last_entry(ws)
    undo(ws, entry)
    assert read_page(ws, page)["content"] == "one\n\n2"
    edit_page(ws, page, find="2", replace="II")
    with pytest.raises(Conflict, match="same passage"):
        undo(ws, second)


def test_undo_refuses_to_lose_later_work(ws):
    page = add_page(ws, "Guide")
    created = last_entry(ws)
    child = add_page(ws, "Child", under=page)
    with pytest.raises(Conflict, match="put under it"):
        undo(ws, created)
    ws.call(ws.member, "wiki_move_page", {"id": child})
    moved = last_entry(ws)
    edit_page(ws, page, append="Work")
    with pytest.raises(Conflict, match="edited since"):
        undo(ws, created)
    ws.call(ws.member, "wiki_delete_page", {"id": page})
    with pytest.raises(Conflict, match="former parent"):
        undo(ws, moved)


def test_entries_links_and_events_are_for_readers(ws):
    page = add_page(ws, "Guide", "Text")
    entry = last_entry(ws)

    def seen_by(user):
        with ws.acting_as(user) as actor:
            links = registry().subject_types["page"].links(actor, [page, "rec_1_0"])
            payload = registry().events["page.updated"].payload(actor, entry)
            return describe(actor, [entry])[0], links, payload

    change, links, payload = seen_by(ws.viewer)
    assert change.subject == links[page]
    assert (payload["page"]["title"], payload["changed"]) == ("Guide", ["content"])
    assert seen_by(ws.outsider) == (None, {}, None)


def test_a_deletion_counts_links_and_undoing_an_arrival_minds_new_ones(ws):
    page = add_page(ws, "Guide")
    created = last_entry(ws)
    index = add_page(ws, "Index", f"[Guide](/wiki/{page})")
    with pytest.raises(Conflict, match="linked to it since"):
        undo(ws, created)
    assert ws.call(ws.member, "wiki_delete_page", {"id": page})["linkedFrom"] == 1
    undo(ws, last_entry(ws))
    restored = last_entry(ws)
    edit_page(ws, index, append="More, and no new link.")
    undo(ws, restored)
    assert outline(ws) == ["Index"]


def test_undoing_a_deletion_does_not_put_a_page_somewhere_else(ws):
    parent = add_page(ws, "Parent")
    ws.call(ws.member, "wiki_delete_page", {"id": add_page(ws, "Child", under=parent)})
    first = last_entry(ws)
    ws.call(ws.member, "wiki_delete_page", {"id": parent})
    second = last_entry(ws)
    with pytest.raises(Conflict, match="same place"):
        undo(ws, first)
    assert outline(ws) == []
    for entry in (second, first):
        undo(ws, entry)
    assert outline(ws) == ["Parent", "Parent/Child"]


def test_undoing_a_move_finds_the_place_beside_a_page_in_the_trash(ws):
    first, second, third = (add_page(ws, title) for title in "ABC")
    ws.call(ws.member, "wiki_move_page", {"id": first, "newParentId": third})
    moved = last_entry(ws)
    ws.call(ws.member, "wiki_delete_page", {"id": second})
    undo(ws, moved)
    assert outline(ws) == ["A", "C"]
