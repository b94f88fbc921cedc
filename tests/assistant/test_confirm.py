"""Writes: their cards, Confirm and Reject."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from myapp.assistant.chat import calls, state
from myapp.data.operations.writes import update_record
from tests.support.chat import Chat, define_assistant, words_of
from tests.support.deals import add_record, make_model, read_record, role_id, titles
from tests.support.models import Calls, stand_in_model
from tests.support.workspace import Workspace

DECLINED = "The user declined to run this action."


def update(record, **data):
    return ("monark_update_record", {"id": record["id"], "data": data})


def propose(model, chat, *asked):
    model.will(Calls(*asked))
    reply = chat.say()
    assert reply.status == "awaiting_confirmation"
    return reply


def stage(ws, record):
    return read_record(ws, record)["data"]["stage"]


def test_nothing_changes_until_confirm(ws, each_model, chat, deal):
    reply = propose(each_model, chat, update(deal, stage="won"))
    assert "Change a record Needs your OK Acme Stage lead won" in reply.shown
    assert f'href="/data/deals/{deal["id"]}"' in reply.html
    assert (stage(ws, deal), ws.activity("record.updated")) == ("lead", [])

    each_model.will("It is won.")
    confirmed = chat.confirm(*reply.calls)
    assert (confirmed.statuses, confirmed.text) == (["succeeded"], "It is won.")
    assert json.loads(each_model.requests[-1].results[0])["data"]["stage"] == "won"
    (row,) = ws.activity("record.updated")
    assert (row.user_id, row.channel, row.client) == (ws.member.id, "assistant", "Assistant")


def test_reject_changes_nothing_and_is_final(ws, each_model, chat, deal):
    (call,) = propose(each_model, chat, update(deal, stage="won")).calls
    assert chat.reject(call).statuses == ["rejected"]
    assert each_model.requests[-1].results == [DECLINED]
    assert chat.decide("confirm", call).status_code == 409
    assert stage(ws, deal) == "lead"


def test_confirm_runs_the_stored_input_whatever_the_request_says(ws, model, chat, deal):
    sent_as_text = {"id": deal["id"], "data": '{"stage": "won"}'}
    (call,) = propose(model, chat, ("monark_update_record", sent_as_text)).calls
    chat.confirm(call, input={"id": deal["id"], "data": {"stage": "lost"}})
    assert stage(ws, deal) == "won"


def test_a_pending_write_and_its_opaque_fields_survive_a_restart(ws, each_model, chat, deal):
    (call,) = propose(each_model, chat, update(deal, stage="won")).calls
    restarted = Workspace(ws.settings)
    later = Chat(restarted, ws.member)
    later.id = chat.id
    assert "Confirm" in words_of(later.page())
    assert later.confirm(call).text == "Done."
    restarted.engine.dispose()
    assert stage(ws, deal) == "won"
    assert re.search("Let me see.|encrypted_content", json.dumps(each_model.requests[-1].body))


@pytest.mark.parametrize("user", ["teammate", "admin"])
def test_only_the_owner_decides(ws, model, chat, deal, user):
    (call,) = propose(model, chat, update(deal, stage="won")).calls
    other = Chat(ws, getattr(ws, user))
    assert [other.decide(word, call).status_code for word in ("confirm", "reject")] == [404, 404]
    assert chat.confirm(call).statuses == ["succeeded"]


def test_confirming_twice_at_once_writes_once(ws, model, chat, deal):
    create = ("monark_create_record", {"key": "deals", "data": {"name": "New"}})
    (call,) = propose(model, chat, create).calls

    def confirm(twin):
        response = twin.decide("confirm", call)
        return response.text and response.status_code

    with ThreadPoolExecutor(4) as pool:
        statuses = pool.map(confirm, [Chat(ws, ws.member) for _ in range(4)])
    assert sorted(statuses) == [200, 409, 409, 409]
    assert titles(ws, ws.admin) == ["New", "Acme"]
    assert len(model.requests) == 2


def test_a_crash_before_the_result_is_stored_takes_the_write_back(
    ws, model, chat, deal, monkeypatch
):
    (call,) = propose(model, chat, update(deal, stage="won")).calls
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(state, "advance", lambda *_: 1 / 0)
        chat.decide("confirm", call)
    assert stage(ws, deal) == "lead"
    chat.confirm(call)
    assert len(ws.activity("record.updated")) == 1


@pytest.mark.one_database
@pytest.mark.parametrize("provider", ["anthropic", "openai"])
def test_permissions_are_checked_again_at_confirm(ws, chat, deal, monkeypatch, provider):
    with stand_in_model(ws, monkeypatch, provider) as model:
        (call,) = propose(model, chat, update(deal, stage="won")).calls
        ws.set_role("member")
        assert chat.decide("confirm", call).status_code == 403
        ws.set_role("member", "chat.use")
        assert "can no longer be done" in chat.page()
        assert "Acme" not in chat.page()
        reply = chat.confirm(call)
        assert (reply.statuses, reply.text) == (["failed"], "Done.")
        assert "record-write" in model.requests[-1].results[0]
        assert stage(ws, deal) == "lead"


@pytest.mark.parametrize("first", ["confirm", "reject"])
def test_a_read_and_two_writes_give_three_true_results(ws, each_model, chat, deal, first):
    asked = [update(deal, stage="won"), ("monark_whoami", {}), update(deal, amount=5)]
    by_status = sorted(propose(each_model, chat, *asked).calls, key=lambda call: call["status"])
    unwanted, wanted, _read = by_status
    steps = [lambda: chat.confirm(wanted), lambda: chat.reject(unwanted)]
    statuses = [step().status for step in (steps if first == "confirm" else reversed(steps))]
    assert statuses == ["awaiting_confirmation", "done"]
    declined, identity, record = each_model.requests[-1].results
    assert (declined, json.loads(identity)["userId"]) == (DECLINED, ws.member.id)
    assert json.loads(record)["data"]["amount"] == 5
    assert (stage(ws, deal), len(ws.activity("record.updated"))) == ("lead", 1)


def test_a_value_taken_from_another_record_is_written_only_as_shown(ws, model, chat, deal):
    link, at = (
        {"key": "deal", "type": "relation", "target": "deals"},
        {"key": "at", "type": "datetime"},
    )
    make_model(ws, "orders", [{"key": "name"}, link, at])
    order = add_record(ws, "orders", name="Tiles", deal=deal["id"])
    copy = {"id": order["id"], "set": {"name": "deal.stage", "at": "now()"}}
    (call,) = propose(model, chat, ("monark_update_record", copy)).calls
    ws.call(ws.admin, "monark_update_record", {"id": deal["id"], "data": {"stage": "won"}})
    redrawn = chat.confirm(call)
    assert (redrawn.statuses, read_record(ws, order)["title"]) == (["proposed"], "Tiles")
    assert chat.confirm(*redrawn.calls).statuses == ["succeeded"]
    assert read_record(ws, order)["title"] == "won"


@pytest.mark.parametrize("way", ["message", "stop"])
def test_an_abandoned_write_gets_a_result_and_never_runs(ws, each_model, chat, deal, way):
    (call,) = propose(each_model, chat, update(deal, stage="won")).calls
    if way == "stop":
        chat.stop()
    assert chat.say("Never mind").text == "Done."
    assert each_model.requests[-1].results == [calls.ABANDONED]
    assert chat.decide("confirm", call).status_code == 409
    assert stage(ws, deal) == "lead"


def test_an_unknown_tool_stops_for_confirm_and_then_fails(each_model, chat):
    reply = propose(each_model, chat, ("drop.everything", {"really": True}))
    assert "Drop everything Needs your OK Really Yes" in reply.shown
    assert chat.confirm(*reply.calls).statuses == ["failed"]
    assert "no tool named" in each_model.requests[-1].results[0]


def test_if_the_subject_changed_confirm_shows_the_new_preview(ws, model, chat, deal):
    (call,) = propose(model, chat, update(deal, stage="won")).calls
    ws.call(ws.teammate, *update(deal, stage="lost"))
    again = chat.confirm(call)
    assert (again.status, again.statuses) == ("awaiting_confirmation", ["proposed"])
    assert "nothing was written" in again.shown
    assert "Stage lost won" in again.shown
    assert stage(ws, deal) == "lost"
    chat.confirm(call)
    assert stage(ws, deal) == "won"


def test_each_tab_confirms_only_the_card_that_it_showed(ws, model, chat, deal):
    reply = propose(model, chat, update(deal, stage="won"))
    ws.call(ws.teammate, *update(deal, stage="lost"))
    old, new = (
        re.findall(r'data-fingerprint="(\w+)"', page)[0] for page in (reply.html, chat.page())
    )
    for _ in range(2):
        assert chat.confirm(*reply.calls, fingerprint=old).statuses == ["proposed"]
    assert chat.confirm(*reply.calls, fingerprint=new).statuses == ["succeeded"]


def test_a_change_between_the_check_and_the_write_is_caught(ws, model, chat, deal, monkeypatch):
    (call,) = propose(model, chat, update(deal, stage="won")).calls
    run_own = calls.run_own

    def overtaken(box, *rest):
        update_record(box.person, update(deal, amount=1)[1])
        return run_own(box, *rest)

    monkeypatch.setattr(calls, "run_own", overtaken)
    assert chat.confirm(call).statuses == ["proposed"]
    assert stage(ws, deal) == "lead"


def test_several_writes_are_decided_together(ws, model, chat, deal):
    other = add_record(ws, name="Other")
    asked = [update(deal, stage="won"), update(deal, amount=7), update(other, stage="lost")]
    assert chat.reject(*propose(model, chat, *asked).calls).statuses == ["rejected"] * 3
    reply = propose(model, chat, *asked)
    assert "Confirm all 3" in reply.shown
    ws.call(ws.teammate, *update(other, amount=1))
    assert chat.confirm(*reply.calls).statuses == ["proposed"] * 3
    assert stage(ws, deal) == "lead"
    assert chat.confirm(*reply.calls).statuses == ["succeeded"] * 3


@pytest.mark.parametrize("first_is", ["confirmed", "rejected"])
def test_a_card_is_shown_as_if_the_earlier_ones_were_done(ws, model, chat, deal, first_is):
    reply = propose(model, chat, update(deal, stage="won"), update(deal, stage="lost"))
    assert "Stage lead won" in reply.shown
    assert "Stage won lost" in reply.shown
    assert "Confirm the action above first" in chat.confirm(reply.calls[1]).shown
    if first_is == "confirmed":
        assert chat.confirm(*reply.calls).statuses == ["succeeded", "succeeded"]
    else:
        assert "Stage lead lost" in chat.reject(reply.calls[0]).shown
        assert chat.confirm(reply.calls[1]).statuses == ["succeeded"]
    assert stage(ws, deal) == "lost"


@pytest.mark.parametrize("chosen", [0, 1])
def test_a_card_says_when_an_earlier_one_would_make_it_impossible(ws, model, chat, deal, chosen):
    asked = [
        ("monark_create_record", {"key": "deals", "data": {"name": name}, "slug": "same"})
        for name in ("One", "Two")
    ]
    reply = propose(model, chat, *asked)
    assert reply.shown.count("After the actions above, this would be refused") == 1
    assert sorted(chat.confirm(reply.calls[chosen]).statuses) == ["failed", "succeeded"]
    assert sorted(titles(ws, ws.member)) == ["Acme", ("One", "Two")[chosen]]


def test_confirming_one_write_does_not_hide_a_change_to_another(ws, model, chat, deal):
    other = add_record(ws, name="Other")
    first, second = propose(model, chat, update(deal, stage="won"), update(other, amount=2)).calls
    ws.call(ws.teammate, *update(other, amount=1))
    assert "nothing was written" in chat.confirm(first).shown
    assert chat.confirm(second).statuses == ["proposed"]


@pytest.mark.parametrize("ending", ["together", "in turn", "rejected"])
def test_a_write_may_build_on_an_earlier_one(ws, model, ending):
    chat = Chat(ws, ws.admin)
    reply = propose(
        model,
        chat,
        ("monark_create_model", {"key": "tasks", "fields": [{"key": "name"}]}),
        ("monark_create_record", {"key": "tasks", "data": {"name": "First"}}),
    )
    first, second = reply.calls
    assert "Confirm the action above first" in chat.confirm(second).shown
    if ending == "rejected":
        assert chat.reject(first).statuses == ["rejected", "failed"]
        return
    if ending == "in turn":
        assert "action above" not in chat.confirm(first).shown
    assert chat.confirm(*([second] if ending == "in turn" else reply.calls)).status == "done"
    assert titles(ws, ws.admin, "tasks") == ["First"]


def test_cards_show_batches_diffs_and_knock_on_effects(ws, model, chat, deal):
    parent = ws.call(ws.admin, "wiki_create_page", {"title": "Handbook"})
    ws.call(ws.admin, "wiki_create_page", {"title": "Holidays", "parentId": parent["id"]})
    define_assistant(ws, opt_ins=["wiki:author"])
    batch = {"key": "deals", "create": [{"name": "B"}], "update": [update(deal, stage="won")[1]]}
    reply = propose(
        model,
        chat,
        ("monark_write_records", batch),
        ("wiki_edit_content", {"id": parent["id"], "version": 1, "append": "Be kind."}),
        ("wiki_delete_page", {"id": parent["id"]}),
        ("monark_delete_record", {"id": deal["id"], "hard": True}),
    )
    table, edit, delete, erase = (call["html"] for call in reply.calls)
    assert "2 changes Stage Name Acme lead won New record B B" in words_of(table)
    assert '<ins class="diff-added">Be kind.</ins>' in edit
    assert "Holidays" in delete
    assert "Acme" in erase
    assert "cannot be undone" in erase
    erased = chat.confirm(reply.calls[3])
    assert "Done Erased A record" in erased.shown
    assert "data-undo" not in erased.html


def test_the_card_names_its_subject_as_it_is_called_today(model, chat, deal):
    reply = propose(model, chat, update(deal, name="A harmless draft"))
    assert "Needs your OK Acme Name Acme A harmless draft" in reply.shown


def test_the_card_shows_a_personal_value_that_the_model_is_not_told(model, chat, deal):
    data = {"name": "New", "email": "new@example.com"}
    reply = propose(model, chat, ("monark_create_record", {"key": "deals", "data": data}))
    assert "new@example.com" in reply.shown
    chat.confirm(*reply.calls)
    assert "new@example.com" not in model.requests[-1].results[0]


def test_a_stored_total_is_hidden_once_its_model_is(ws, model, chat, deal):
    make_model(ws, "tasks", [{"key": "name"}])
    model.will(Calls(("monark_aggregate_records", {"key": "deals", "groupBy": ["stage"]})))
    details = f"/chat/calls/{chat.say().calls[0]['id']}"
    assert "lead" in chat.web.get(details).text
    ws.set_role("member", "chat.use", "data-models.read-schema", "data-models.tasks-record-read")
    assert "lead" not in chat.web.get(details).text


def test_a_stored_card_shows_only_what_the_user_may_still_see(ws, model, chat, deal):
    define_assistant(ws, opt_ins=["data-models:pii"])
    model.will(
        Calls(("monark_get_record", {"id": deal["id"]}), update(deal, email="b@example.com"))
    )
    read, write = chat.say().calls
    chat.confirm(write)

    def everything():
        paths = [f"/chat/calls/{read['id']}", f"/chat/{chat.id}/export?format=json"]
        return chat.page() + "".join(chat.web.get(path).text for path in paths)

    assert "buyer@example.com" in everything()
    ws.set_role("member", "chat.use", "data-models.read-schema", "data-models.record-read")
    assert "buyer@example.com" not in everything()
    assert "Acme" in everything()
    ws.set_role("member", "chat.use")
    assert "Acme" not in everything()


def test_a_rejected_card_names_its_subject(ws, model, chat, deal):
    (call,) = propose(model, chat, update(deal, owner=ws.teammate.id)).calls
    assert "Acme Not run" in chat.reject(call).shown
    details = chat.web.get(f"/chat/calls/{call['id']}").text
    assert ("Acme" in details, "Teammate" in details) == (True, True)
    assert ("rec_" in details, "usr_" in details) == (False, False)


def test_a_card_of_an_assistant_that_one_has_lost_can_be_rejected(ws, model, chat, deal):
    first, second = propose(model, chat, update(deal, stage="won"), update(deal, amount=1)).calls
    define_assistant(ws, roles=[role_id(ws, "viewer")])
    assert chat.decide("confirm", first).status_code == 403
    assert chat.reject(first).status == "awaiting_confirmation"
    assert chat.reject(second).status == "done"
    assert (stage(ws, deal), len(model.requests)) == ("lead", 1)


@pytest.mark.one_database
def test_a_changed_word_in_a_long_text_is_marked(ws, model, chat, deal):
    before = "Some words. " * 200 + "Pay within 30 days <b>. " + "More words. " * 200
    ws.call(ws.member, *update(deal, notes=before))
    card = propose(model, chat, update(deal, notes=before.replace("30", "90"))).html
    assert re.findall("<mark>(.*?)</mark>", card) == ["30", "90"]
    assert card.count("words") < 100 and "<b>." not in card
