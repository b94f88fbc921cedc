"""What keeps pages quick in a large workspace: their query counts, and the indexes that they walk."""

import re

import pytest
from sqlalchemy import inspect

from myapp.data.query import indexing
from myapp.workspace import home, search


def add_models(ws, keys):
    for key in keys:
        fields = [{"key": "name"}, {"key": "owner", "type": "user"}]
        ws.call(ws.admin, "monark_create_model", {"key": key, "fields": fields})
        records = [{"name": f"Task {number}", "owner": ws.member.id} for number in range(15)]
        ws.call(ws.admin, "monark_write_records", {"key": key, "create": records})


def calls_of(monkeypatch, module, name):
    calls, function = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *given: calls.append(given) or function(*given))
    return calls


def plan_of(ws, web, path, table):
    """How SQLite runs the page's statement that reads a page of the table."""
    with ws.queries() as statements:
        assert web.get(path).status_code == 200
    (statement,) = [one for one in statements if f"FROM {table}" in one and "DESC" in one]
    with ws.engine.connect() as connection:
        blanks = (None,) * statement.count("?")
        rows = connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {statement}", blanks)
        return "\n".join(row[-1] for row in rows)


@pytest.fixture
def on_sqlite(database):
    if database != "sqlite":
        pytest.skip("PostgreSQL plans by its statistics, and these tables are small")


@pytest.mark.one_database
def test_home_and_search_describe_only_what_they_show(ws, monkeypatch):
    add_models(ws, ["chores", "errands", "jobs"])
    web = ws.web(ws.member)
    web.post("/inbox/read")
    web.get("/")
    described, quoted = (
        calls_of(monkeypatch, home, "_item"),
        calls_of(monkeypatch, search, "excerpt"),
    )
    with ws.queries() as statements:
        assert web.get("/").text.count("Task ") == len(described) == 2 * home.MAX_ITEMS
    assert sum("FROM records_" in statement for statement in statements) == 2
    assert web.get("/search?q=task").text.count('href="/data/') == len(quoted) == search.MAX_RESULTS


@pytest.mark.one_database
@pytest.mark.usefixtures("on_sqlite")
def test_filtered_lists_walk_an_index_in_their_own_order(ws):
    graph = {"nodes": [{"id": "start", "type": "trigger.manual"}], "edges": []}
    made = ws.call(ws.admin, "automation_create", {"name": "By hand", "graph": graph})
    admin = ws.web(ws.admin)
    for path, table, index in [
        (f"/automation/{made['id']}/runs?status=failed", "automation_runs", "status_id"),
        ("/admin/activity?since=2020-01-01", "activity", "at_id"),
        ("/account/changes", "activity", "user_id_id_channel"),
    ]:
        plan = plan_of(ws, admin, path, table)
        assert f"{index} (" in plan
        assert "TEMP B-TREE" not in plan


@pytest.mark.one_database
@pytest.mark.usefixtures("on_sqlite")
@pytest.mark.parametrize("op", ["present", "empty"])
def test_a_page_of_records_with_or_without_links_lists_no_others(ws, op):
    add_models(ws, ["chores"])
    field = {"key": "after", "type": "relation", "target": "chores"}
    ws.call(ws.admin, "monark_add_field", {"key": "chores", "field": field})
    path = f'/api/v1/models/chores/records?count=false&filter=[{{"field":"after","op":"{op}"}}]'
    plan = plan_of(ws, ws.with_token(ws.member), path, "records_1")
    assert "records_1_recent" in plan
    assert "LIST SUBQUERY" not in plan


def test_sorting_by_a_person_reads_the_users_once_and_pages_by_name(ws):
    add_models(ws, ["chores"])
    owners = [ws.viewer.id, None, ws.admin.id, ws.teammate.id]
    records = [{"name": "Other", "owner": owner} for owner in owners]
    ws.call(ws.admin, "monark_write_records", {"key": "chores", "create": records})
    seen, arguments = [], {"key": "chores", "sort": "owner", "limit": 4}
    with ws.queries() as statements:
        for _ in range(5):
            page = ws.call(ws.member, "monark_list_records", arguments)
            seen += [record["data"]["owner"] for record in page["items"]]
            arguments["cursor"] = page["nextCursor"]
    assert seen == [ws.admin.id, *[ws.member.id] * 15, ws.teammate.id, ws.viewer.id, None]
    if ws.engine.dialect.name != "sqlite":
        assert not any("users.id = records_" in statement for statement in statements)


def test_the_list_of_automations_costs_no_query_for_each(ws):
    graph = {"nodes": [{"id": "start", "type": "trigger.manual"}], "edges": []}
    admin, counts = ws.web(ws.admin), []
    for number in range(2):
        made = ws.call(ws.admin, "automation_create", {"name": f"No. {number}", "graph": graph})
        ws.call(ws.admin, "automation_enable", {"id": made["id"], "enabled": True})
        older, latest = (ws.call(ws.admin, "automation_test", {"id": made["id"]}) for _ in range(2))
        admin.get("/automation")
        with ws.queries() as statements:
            page = admin.get("/automation").text
        assert latest["runId"] in page
        assert older["runId"] not in page
        counts.append(len(statements))
    assert counts[0] == counts[1]


def test_a_sum_by_group_gets_an_index_of_its_two_fields(ws, monkeypatch):
    add_models(ws, ["chores"])
    hours = {"key": "hours", "type": "integer"}
    ws.call(ws.admin, "monark_add_field", {"key": "chores", "field": hours})
    monkeypatch.setattr(indexing, "MIN_ROWS", 10)
    sums = {"key": "chores", "groupBy": ["owner"], "metrics": [{"op": "sum", "field": "hours"}]}
    before = ws.call(ws.member, "monark_aggregate_records", sums)
    assert ws.run_jobs() == 1
    table = next(name for name in inspect(ws.engine).get_table_names() if "records_" in name)
    (made,) = [one for one in inspect(ws.engine).get_indexes(table) if "auto" in one["name"]]
    assert re.fullmatch(r"records_\d+_auto_f\d+_by_f\d+", made["name"])
    with ws.queries() as statements:
        assert ws.call(ws.member, "monark_aggregate_records", sums) == before
    assert not any("jobs" in statement for statement in statements)
