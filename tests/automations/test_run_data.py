"""What a run holds, after renames and erasures."""

import pytest

from tests.support.deals import add_record, make_model, set_rule, titles
from tests.support.fields import FieldPages
from tests.support.graphs import (
    MANUAL,
    create,
    get_run,
    graph,
    node,
    on,
    run_steps,
    save,
    start,
    stored_runs,
)

pytestmark = pytest.mark.usefixtures("models")


def test_a_retry_and_an_earlier_payload_follow_renames(ws):
    said = '{{ item.data.stage | default: "none" }} {{ trigger.record.data.stage }}'
    leads = [
        {"field": "stage", "value": "lead"},
        {"field": "name", "value": "{{ trigger.record.title }}"},
    ]
    automation = save(
        ws,
        on("record.created", model="deals"),
        node("find", "monark_list_records", key="deals", filter=leads),
        node("loop", "for_each", items="{{ steps.find.items }}"),
        create("make", title=said, size="many"),
    )
    first = add_record(ws, name="A", stage="lead")
    ws.call(ws.admin, "automation_enable", {"id": automation, "enabled": True})
    add_record(ws, name="A", stage="lead")
    ws.run_jobs()
    (failed,) = stored_runs(ws)
    FieldPages(ws, "stage").rename_choice("lead", "Open")
    FieldPages(ws, "stage").save(key="phase")
    ws.call(ws.admin, "monark_update_record", {"id": first["id"], "data": {"amount": 1}})
    steps = ws.call(ws.admin, "automation_get", {"id": automation})["graph"]["nodes"]
    del steps[-1]["config"]["data"]["size"]
    ws.call(ws.admin, "automation_update", {"id": automation, "graph": graph(*steps)})
    assert start(ws, automation, runId=failed.id, dryRun=True)["status"] == "succeeded"
    ws.web(ws.admin).post(f"/automation/runs/{failed.id}/retry")
    ws.run_jobs()
    assert titles(ws, ws.admin, "tasks") == ["Open Open"] * 2


@pytest.fixture
def chain(ws):
    """A line of an order of a customer."""
    make_model(ws, "customers", [{"key": "name"}, {"key": "city"}])
    make_model(ws, "orders", [{"key": "customer", "type": "relation", "target": "customers"}])
    make_model(ws, "lines", [{"key": "sale", "type": "relation", "target": "orders"}])
    customer = add_record(ws, "customers", name="Zed", city="Oslo")
    order = add_record(ws, "orders", customer=customer["id"])
    return customer, add_record(ws, "lines", sale=order["id"])


CITY = "sale.customer.city"
FIND_CITY = node("read", "monark_list_records", key="lines", fields=[CITY])
FAR_READS = {
    "reference": node("read", "set", values={"v": f"{{{{ trigger.record.data.{CITY} }}}}"}),
    "error": node("read", "set", values={"v": f"{{{{ trigger.record.data.{CITY} | plus: 1 }}}}"}),
    "path": FIND_CITY,
    "totals": node("read", "monark_aggregate_records", key="lines", groupBy=[CITY]),
    "formula": node("read", "set", values={"v": 1}),
}


def erase(ws, record):
    ws.call(ws.admin, "monark_delete_record", {"id": record["id"], "hard": True})
    ws.run_jobs()


@pytest.mark.parametrize("way", FAR_READS)
def test_erasure_finds_a_record_that_was_read_two_links_away(ws, chain, way):
    customer, line = chain
    if way == "formula":
        city = {"key": "city", "type": "formula", "formula": CITY}
        ws.call(ws.admin, "monark_add_field", {"key": "lines", "field": city})
    automation = save(ws, on("record.created", model="lines"), FAR_READS[way])
    run = start(ws, automation, recordId=line["id"])
    if way != "totals":
        erase(ws, add_record(ws, "customers", name="Another"))
    assert "Oslo" in str(get_run(ws, run["runId"]))
    erase(ws, customer)
    assert "Oslo" not in str(get_run(ws, run["runId"]))


@pytest.mark.parametrize("step", [FIND_CITY, node("read", "monark_list_records", key="customers")])
def test_a_field_that_becomes_personal_is_withheld_under_its_old_key(ws, chain, step):
    run = run_steps(ws, step)
    assert "Oslo" in str(run)
    ws.call(ws.admin, "automation_update", {"id": run["automationId"], "graph": graph(MANUAL)})
    assert FieldPages(ws, "city", "customers").save(key="home", personal=True).status_code == 302
    assert "Oslo" not in str(get_run(ws, run["runId"]))


def test_a_path_is_withheld_once_a_rule_hides_the_record_at_its_end(ws, chain, builder):
    run = start(ws, save(ws, MANUAL, FIND_CITY, user=builder), user=builder)
    assert "Oslo" in str(run)
    set_rule(ws, "builder", [{"field": "city", "value": "Rome"}], "customers")
    assert "Oslo" not in str(get_run(ws, run["runId"], builder))


def test_erasing_many_records_reads_each_run_once(ws, chain):
    names = ("Gone", "Also gone", "Kept")
    *gone, _ = records = [add_record(ws, "customers", name=name)["id"] for name in names]
    runs = [run_steps(ws, node("read", "monark_get_record", id=one))["runId"] for one in records]
    web = ws.web(ws.admin)
    for action in ("delete", "erase"):
        web.post(f"/data/customers/selected/{action}", data={"ids": " ".join(gone)})
    with ws.queries() as statements:
        ws.run_jobs()
    left = [name in str(get_run(ws, run)) for name, run in zip(names, runs, strict=True)]
    assert left == [False, False, True]
    (scan,) = (one for one in statements if "CAST(automation_runs.payload" in one)
    # Once for the records, and once for their table's name in SQL answers.
    assert scan.count("CAST(automation_runs.payload") == 2
