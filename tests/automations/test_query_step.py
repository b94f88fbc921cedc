import pytest

from myapp.analysis.operations import querying
from myapp.core.errors import Invalid
from tests.support.deals import titles
from tests.support.graphs import MANUAL, create, get_run, node, run_steps, save
from tests.support.shop import make_shop


@pytest.fixture
def shop(ws):
    return make_shop(ws)


def ask(sql, **more):
    return node("ask", "monark_query", sql=sql, **more)


def test_references_are_values_wherever_they_stand(ws, shop):
    hostile = "x' or 1=1 --{{ now }}"
    sql = """select {{ trigger.text }} as bare, 'it''s {{ trigger.text | default: 'a' }}!' as quoted,
        $1 as own, {{ trigger.n }} + 1 as n, count(*) as found -- {{ trigger.missing }}
        from orders where name in {{ trigger.names }} and placed >= date '{{ trigger.day }}'
        and placed >= {{ trigger.day }} and placed >= '{{ trigger.day }}' and name <> '{{ trigger.text }}'"""
    payload = {"text": hostile, "n": 2, "names": ["1", "2"], "day": "2027-01-15"}
    step = run_steps(ws, ask(sql, parameters=["mine"]), payload=payload)["steps"][1]
    assert step["output"]["rows"] == [
        {"bare": hostile, "quoted": f"it's {hostile}!", "own": "mine", "n": 3, "found": 1}
    ]


@pytest.mark.one_database
@pytest.mark.parametrize(
    ("sql", "problem"),
    [
        ("{{ trigger.sql }}", "stands for a value"),
        ("select * from {{ trigger.table }}", "stands for a value"),
        ('select "{{ trigger.column }}" from orders', "single quotes"),
        ("select $${{ trigger.x }}$$", "single quotes"),
        ("select interval '{{ trigger.n }} days'", "to_days"),
        ("select * from ordrs", "Tables: orders"),
    ],
)
def test_what_could_not_be_bound_is_refused_when_it_is_saved(ws, shop, sql, problem):
    with pytest.raises(Invalid, match=problem):
        save(ws, MANUAL, ask(sql))


@pytest.mark.parametrize("dry", [False, True])
def test_a_loop_reads_rows_by_name_and_sees_earlier_steps(ws, shop, dry):
    run = run_steps(
        ws,
        create("first", "customers", name="Cafe", country="FR"),
        ask("select country, count(*) as n from customers group by 1 order by 1"),
        node("each", "for_each", items="{{ steps.ask.rows }}"),
        create(
            "note", "orders", name="{{ item.country }} {{ item.n }} {{ steps.ask.first.country }}"
        ),
        dryRun=dry,
    )
    made = [step["output"]["title"] for step in run["steps"] if step["nodeId"] == "note"]
    assert (run["status"], made) == ("succeeded", ["DE 1 DE", "FR 1 DE", "US 1 DE"])
    assert len(titles(ws, ws.admin, "orders")) == (3 if dry else 6)


def test_a_step_gets_the_whole_result_or_fails(ws, shop, monkeypatch):
    monkeypatch.setattr(querying, "MAX_PAGE_ROWS", 3)
    assert run_steps(ws, ask("from orders"))["steps"][1]["output"]["total"] == 3
    run = run_steps(ws, ask("from order_lines"))
    assert run["status"] == "failed" and "The result has 4 rows" in run["steps"][1]["error"]


@pytest.mark.parametrize("sql", ["select name from customers", "select name::int from customers"])
def test_erasing_a_record_reaches_runs_that_queried_its_model(ws, shop, sql):
    run, other = run_steps(ws, ask(sql)), run_steps(ws, ask("select name from order_lines"))
    assert "Acme" in str(run)
    ws.call(ws.admin, "monark_delete_record", {"id": shop["Acme"]["id"], "hard": True})
    ws.run_jobs()
    assert "Acme" not in str(get_run(ws, run["runId"])) and "1a" in str(get_run(ws, other["runId"]))


@pytest.mark.one_database
def test_the_editor_offers_the_columns(ws, shop):
    steps = [
        ask("select c.country, count(*) as n from customers c group by 1"),
        node("each", "for_each", items="{{ steps.ask.rows }}"),
        create("note", "orders", name="x"),
    ]
    editor = f"/automation/{save(ws, MANUAL, *steps)}"
    page = ws.web(ws.admin).get(f"{editor}?node=note", follow_redirects=True).text
    assert "item.country" in page and "steps.ask.first.n" in page
    panel = ws.web(ws.admin).get(f"{editor}?node=ask", follow_redirects=True).text
    assert "select c.country, count(*) as n from customers c group by 1</textarea>" in panel
