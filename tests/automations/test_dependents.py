"""Renamed keys and choices carry over into graphs. What cannot is named first."""

import pytest

from myapp.core.errors import Invalid
from tests.support.deals import (
    add_record,
    limit_model,
    make_model,
    make_read_only,
    read_record,
    titles,
)
from tests.support.fields import FieldPages, accepted, left_behind, listed_dependents
from tests.support.graphs import MANUAL, create, graph, inbox, node, on, save, start

IS_WON = node("won", "condition", left="{{ trigger.record.data.stage }}", op="eq", right="Won")
NOTE = node("note", "notify", message='{{ trigger.record.data["stage"] }}')
FIND = node("find", "monark_list_records", key="deals")


@pytest.fixture
def stage(ws):
    make_model(ws)
    return FieldPages(ws, "stage")


def read(ws, automation):
    return ws.call(ws.admin, "automation_get", {"id": automation})


def configs(ws, automation):
    return {one["id"]: one["config"] for one in read(ws, automation)["graph"]["nodes"]}


@pytest.mark.one_database
def test_those_that_name_the_field_are_listed(ws, stage):
    make_model(ws, "leads")
    assert stage.used_by() == []
    for name, nodes in {
        "Condition": (on("record.updated", model="deals"), IS_WON),
        "Any model": (on("record.created"), NOTE),
        "Watch": (on("record.updated", model="deals", changed=["Stage"]),),
        "Write": (MANUAL, create("add", "deals", name="A", stage="lead")),
        "Sort": (MANUAL, FIND | {"config": {"key": "deals", "sort": "due,-stage"}}),
        "Other field": (MANUAL, FIND, create("add", "deals", name="We won the next stage")),
        "Other model": (on("record.updated", model="leads"), IS_WON),
    }.items():
        save(ws, *nodes, name=name)
    names = ["Any model", "Condition", "Sort", "Watch", "Write"]
    assert stage.used_by() == [f"Automation: {name}" for name in names]


def test_an_automation_goes_on_working_as_its_owner_after_renames(ws, stage):
    make_model(ws, "tasks", [{"key": "name"}, {"key": "stage"}])
    task = create(
        "add",
        name="{{trigger.record.title}} is {{ trigger.record.data.stage | upcase }}",
        stage="won",
    )
    watch = on("record.updated", model="deals", changed=["stage"])
    automation = save(ws, watch, IS_WON, task, name="Bonus", enabled=True)
    ws.set_role("builder", "data-models.manage-schema")
    builder = FieldPages(ws, "stage", user=ws.add_user("builder", ["builder"]))
    assert builder.used_by() == ["Automation: An automation that you may not open"]

    assert builder.rename_choice("won", "signed").status_code == 302
    assert builder.save(key="phase", label="Phase").status_code == 302
    deal = add_record(ws, name="Acme")
    ws.call(ws.admin, "monark_update_record", {"id": deal["id"], "data": {"phase": "signed"}})
    ws.run_jobs()
    assert titles(ws, ws.admin, "tasks", filter=[{"field": "stage", "value": "won"}]) == [
        "Acme is SIGNED"
    ]
    assert read(ws, automation)["runsAs"] == ws.admin.name


@pytest.mark.one_database
def test_every_way_to_name_a_field_follows(ws, stage):
    def steps(amount, won):
        picked = [
            {"field": amount, "op": "gt", "value": 1},
            {"field": "stage", "op": "in", "values": [won]},
        ]
        return [
            node(
                "find",
                "monark_list_records",
                key="deals",
                filter=picked,
                sort=f"-{amount},title",
                fields=[amount],
            ),
            node(
                "sums",
                "monark_aggregate_records",
                key="deals",
                groupBy=["due:month"],
                sort=f"-sum_{amount}",
                metrics=[f"sum({amount})", {"op": "max", "field": amount}],
            ),
            node(
                "many",
                "monark_write_records",
                key="deals",
                create=[{"name": "B", amount: 1}, {"data": {"name": "C", "stage": won}}],
            ),
            node(
                "keep",
                "set",
                values={"all": f'{{{{ steps.find.items | map: "data.{amount}" | join }}}}'},
            ),
            node("each", "for_each", items="{{ steps.sums.rows }}"),
            node("tell", "notify", message=f"The amount is {{{{ item.sum_{amount} }}}}"),
        ]

    add_record(ws, name="A", amount=3, stage="won")
    automation = save(ws, MANUAL, *steps("amount", "won"))
    assert FieldPages(ws, "amount").save(key="total").status_code == 302
    assert stage.rename_choice("won", "signed, sealed").status_code == 302
    expected = {step["id"]: step["config"] for step in steps("total", "signed, sealed")}
    assert configs(ws, automation) == {"start": {}} | expected
    assert start(ws, automation)["status"] == "succeeded"


@pytest.mark.one_database
@pytest.mark.parametrize(
    ("nodes", "warning"),
    [
        ((on("record.created"), NOTE), "only a run can tell"),
        (
            (MANUAL, node("add", "monark_create_record", key="deals", data="{{ trigger.values }}")),
            "only a run",
        ),
    ],
)
def test_a_name_that_a_run_computes_is_named_before_the_rename(ws, stage, nodes, warning):
    automation = save(ws, *nodes)
    before, asked = configs(ws, automation), stage.save(key="phase")
    assert warning in left_behind(asked)[0]
    assert stage.save(key="phase", accepted=accepted(asked)).status_code == 302
    assert configs(ws, automation) == before


@pytest.mark.parametrize("is_redrawn", [False, True])
def test_unfinished_runs_follow_renames(ws, stage, advance_clock, is_redrawn):
    make_model(ws, "tasks", [{"key": "name"}])
    wait = node("wait", "delay", seconds=60)
    move = node(
        "move", "monark_update_record", id="{{ trigger.record.id }}", data={"stage": "lead"}
    )
    task = create("add", name="{{ trigger.record.title }} {{ trigger.record.data.stage }}")
    automation = save(
        ws, on("record.created", model="deals"), wait, IS_WON, move, task, enabled=True
    )
    waiting = add_record(ws, name="Waiting", stage="won")
    ws.run_jobs()
    pending = add_record(ws, name="Pending", stage="won")
    if is_redrawn:
        ws.call(ws.admin, "automation_update", {"id": automation, "graph": graph(MANUAL)})
    assert stage.used_by() == ["Automation: Test"]
    assert stage.rename_choice("won", "signed").status_code == 302
    assert stage.save(key="phase").status_code == 302
    ws.run_jobs()
    assert FieldPages(ws, "phase").save(key="step").status_code == 302
    advance_clock(seconds=61)
    ws.run_jobs()
    assert titles(ws, ws.admin, "tasks", sort="name") == ["Pending signed", "Waiting signed"]
    assert [read_record(ws, one)["data"]["step"] for one in (waiting, pending)] == ["lead"] * 2


def test_totals_that_a_waiting_run_holds_follow_renames(ws, stage, advance_clock):
    make_model(ws, "tasks", [{"key": "name"}])
    add_record(ws, name="Acme", stage="won", amount=5)
    metrics = [{"op": "sum", "field": "amount"}]
    nodes = (
        node("sum", "monark_aggregate_records", key="deals", groupBy=["stage"], metrics=metrics),
        node("each", "for_each", items="{{ steps.sum.rows }}"),
        node("wait", "delay", seconds=60),
        create("add", name="{{ item.stage }} {{ item.sum_amount }} {{ steps.sum.rows[0].stage }}"),
    )
    start(ws, save(ws, MANUAL, *nodes))
    assert stage.rename_choice("won", "signed").status_code == 302
    assert stage.save(key="phase").status_code == 302
    assert FieldPages(ws, "amount").save(key="worth").status_code == 302
    advance_clock(seconds=61)
    ws.run_jobs()
    assert titles(ws, ws.admin, "tasks") == ["signed 5 signed"]


@pytest.mark.one_database
def test_a_choice_never_becomes_a_reference(ws, stage):
    automation = save(
        ws,
        on("record.updated", model="deals"),
        IS_WON,
        create("add", "deals", name="A", stage="won"),
    )
    before, name = configs(ws, automation), "{{ trigger.record.data.email }}"
    asked = stage.rename_choice("won", name)
    assert "take for a reference" in left_behind(asked)[0]
    assert stage.rename_choice("won", name, accepted=accepted(asked)).status_code == 302
    assert configs(ws, automation) == before


@pytest.mark.one_database
def test_a_change_of_type_carries_values_over_or_says_that_it_cannot(ws, stage):
    automation = save(ws, MANUAL, create("add", "deals", name="A", stage="won"))
    assert "would no longer fit" in listed_dependents(stage.preview(type="integer"))[0]
    stage.convert(type="multi_select")
    assert configs(ws, automation)["add"]["data"]["stage"] == ["won"]


@pytest.mark.usefixtures("models")
def test_an_expression_follows_keys_and_choices_beside_its_references(ws):
    where = "stage in ('won', 'lost') and amount > {{ trigger.least }}"
    sets = {"amount": "amount - {{ trigger.least }}", "name": "name || ' {{ trigger.least }}'"}
    change = node("change", "monark_update_records", key="deals", where=where, set=sets)
    automation = save(ws, node("start", "trigger.manual"), change)
    deal = add_record(ws, name="A", stage="won", amount=10)
    assert FieldPages(ws, "amount").save(key="price").status_code == 302
    assert FieldPages(ws, "stage").rename_choice("won", "it's ours").status_code == 302
    assert start(ws, automation, {"least": 3})["status"] == "succeeded"
    assert read_record(ws, deal)["data"].items() >= {"name": "A 3", "price": 7}.items()


@pytest.mark.usefixtures("models")
def test_what_can_never_work_is_refused_and_told_of_when_it_comes_about(ws, builder):
    make_model(ws, "firms", [{"key": "city"}])
    for field in (
        {"key": "firm", "type": "relation", "target": "firms"},
        {"key": "twice", "type": "formula", "formula": "amount * 2"},
    ):
        ws.call(ws.admin, "monark_add_field", {"key": "deals", "field": field})
    created = on("record.created", model="deals")

    def change(**data):
        return node("change", "monark_update_record", id="{{ trigger.record.id }}", data=data)

    with pytest.raises(Invalid, match="comes from linked records"):
        save(ws, on("record.updated", model="deals", changed=["firm.city"]))
    with pytest.raises(Invalid, match="is worked out"):
        save(ws, created, change(twice=2))
    for step in (change(stage="won"), change(notes="{{ trigger.record.data.firm.city }}")):
        save(ws, created, step, user=builder, enabled=True)
    make_read_only(ws, "builder", "stage")
    limit_model(ws, "firms", ["admin"])
    ws.run_jobs()
    told = " ".join(note.message for note in inbox(ws, builder))
    assert "Stage is read-only for you" in told
    assert "cannot read the records that Firm links to" in told


def test_a_waiting_run_that_copied_a_choice_is_named_before_the_rename(ws, stage):
    copy = node("copy", "set", values={"stage": "{{ trigger.record.data.stage }}"})
    wait = node("wait", "delay", seconds=60)
    save(ws, on("record.created", model="deals"), copy, wait, enabled=True)
    assert stage.rename_choice("lost", "gone").status_code == 302
    add_record(ws, name="Waiting", stage="won")
    ws.run_jobs()
    assert "may hold a copy of the old name" in stage.rename_choice("won", "signed").text
