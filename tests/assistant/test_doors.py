"""The assistant beside the other doors."""

from tests.support import graphs
from tests.support.chat import Chat
from tests.support.mcp import Mcp
from tests.support.models import Calls


def test_the_same_update_through_five_doors_leaves_one_row_each(ws, model, deal):
    def to(amount):
        return {"id": deal["id"], "data": {"amount": amount}}

    ws.web(ws.admin).post(f"/data/deals/{deal['id']}", data={"data.amount": "1", "version": "1"})
    agent = ws.with_token(ws.admin)
    agent.patch(f"/api/v1/records/{deal['id']}", json={"data": {"amount": 2}})
    Mcp(agent).call("monark_update_record", to(3))
    chat = Chat(ws, ws.admin)
    model.will(Calls(("monark_update_record", to(4))))
    chat.confirm(*chat.say().calls)
    graphs.run_steps(ws, graphs.node("change", "monark_update_record", **to(5)))
    assert [(row.user_id, row.channel) for row in ws.activity("record.updated")] == [
        (ws.admin.id, channel) for channel in ("web", "api", "mcp", "assistant", "automation")
    ]


def test_a_card_names_the_automations_that_will_fire_and_only_confirm_fires_them(
    ws, model, chat, deal
):
    trigger = graphs.on("record.updated", model="deals")
    step = graphs.create("copy", "deals", name="Follow up")
    graphs.save(ws, trigger, step, name="Plan a call", enabled=True)
    model.will(Calls(("monark_update_record", {"id": deal["id"], "data": {"stage": "won"}})))
    reply = chat.say()
    assert "Plan a call" in reply.shown
    assert graphs.stored_runs(ws) == []
    chat.confirm(*reply.calls)
    assert len(graphs.stored_runs(ws)) == 1
