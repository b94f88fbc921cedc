"""Formula fields through the tools: values, filters, totals, access, and edits of what they read."""

import pytest

from myapp.core.errors import Forbidden, Invalid
from myapp.data.model_schemas import TypeSpec
from myapp.data.operations import conversion, fields, models
from myapp.data.operations.choices import RenameChoice, rename_choice
from tests.support.chat import Chat
from tests.support.deals import add_record, limit_model, make_model, read_record, set_rule, titles
from tests.support.graphs import create, on, save
from tests.support.models import Calls, stand_in_model
from tests.support.rollups import add_formula, change_field, column, make_shop
from tests.support.transfers import run_import


@pytest.fixture
def shop(ws):
    return make_shop(ws)


def info(ws, model, key, user=None):
    listed = ws.call(user or ws.admin, "monark_list_model_fields", {"key": model})["items"]
    return next(field for field in listed if field["key"] == key)


def query(ws, sql, user=None):
    return ws.call(user or ws.admin, "monark_query", {"sql": sql})["rows"]


def set_title(ws, model, field):
    with ws.acting_as(ws.admin) as actor:
        models.change_model(actor, model, models.ChangeModel(name=model, title_field=field))


def test_they_show_filter_sort_group_and_total(ws, shop):
    assert shop.tofu["data"]["total"] == 142.29
    assert shop.tofu["currencies"]["total"] == "USD"
    assert read_record(ws, shop.o1)["data"]["total"] == 440
    revenue = column(ws, "customers", "revenue", sort="-revenue")
    assert list(revenue.items()) == [("Bo", 1696), ("Ann", 582.29), ("Cy", 0)]
    assert titles(ws, ws.admin, "orders", filter=[{"field": "total", "value": 440}]) == ["o1"]
    assert titles(ws, ws.admin, "orders", sort="-country,total") == ["o3", "o2", "o1"]
    rich = [{"field": "order.customer.revenue", "op": "gt", "value": 1000}]
    assert titles(ws, ws.admin, "lines", filter=rich) == ["apples"]
    metrics = ["sum:total", "avg:total", "max:lines.total", "count_distinct:total"]
    totals = {"key": "orders", "groupBy": ["country"], "metrics": metrics}
    france, _ = ws.call(ws.admin, "monark_aggregate_records", totals)["rows"]
    assert list(france.values()) == ["France", 582.29, 291.145, 174, 2]
    by_total = {"key": "orders", "groupBy": ["total"]}
    rows = ws.call(ws.admin, "monark_aggregate_records", by_total)["rows"]
    assert [row["total"] for row in rows] == [142.29, 440, 1696]
    assert info(ws, "orders", "total").items() >= {
        ("type", "formula"),
        ("formula", "sum(lines.total)"),
        ("result", "decimal"),
        ("currency", "USD"),
    }


def test_where_narrows_lists_and_totals(ws, shop):
    assert titles(ws, ws.admin, "orders", where="count(lines) > 1 and total < 500") == ["o1"]
    totals = {"key": "lines", "where": "order.customer.tier = 'gold'", "metrics": ["sum:total"]}
    assert ws.call(ws.admin, "monark_aggregate_records", totals)["rows"] == [{"sum_total": 582.29}]
    with pytest.raises(Invalid, match=r"where: .*no field “totl”"):
        titles(ws, ws.admin, "orders", where="totl > 1")


def test_a_walk_by_a_rollup_misses_no_record_that_a_line_moves(ws, shop):
    arguments = {"key": "orders", "sort": "-total", "limit": 1}
    page = ws.call(ws.admin, "monark_list_records", arguments)
    ws.call(ws.admin, "monark_update_record", {"id": shop.tofu["id"], "data": {"quantity": 900}})
    seen = {page["items"][0]["title"]}
    while page["nextCursor"]:
        page = ws.call(ws.admin, "monark_list_records", arguments | {"cursor": page["nextCursor"]})
        seen |= {record["title"] for record in page["items"]}
    assert seen == {"o1", "o2", "o3"}


def test_sql_has_the_same_values_and_follows_linked_records(ws, shop):
    sql = "select name, revenue from customers order by 2 desc"
    assert query(ws, sql) == [["Bo", 1696], ["Ann", 582.29], ["Cy", 0]]
    ws.call(ws.admin, "monark_delete_record", {"id": shop.apples["id"]})
    assert query(ws, sql)[0] == ["Ann", 582.29]
    assert query(ws, "select sum(total) from lines") == [[582.29]]


def test_nobody_sets_one(ws, shop):
    with pytest.raises(Invalid, match="total is worked out"):
        add_record(ws, "lines", name="x", total=1)
    for setting in ({"required": True}, {"unique": True}, {"default": 1}):
        with pytest.raises(Invalid, match="cannot"):
            add_formula(ws, "lines", "double", "total * 2", **setting)
    with pytest.raises(Invalid, match=r"field\.formula: .*“pirce”, at character 1"):
        add_formula(ws, "lines", "double", "pirce * 2")


def test_they_count_only_what_the_viewer_sees(ws, shop):
    set_rule(ws, "member", [{"field": "quantity", "op": "lt", "value": 11}], "lines")
    assert column(ws, "customers", "revenue", ws.member) == {"Ann": 414.29, "Bo": 0, "Cy": 0}
    assert query(ws, "select sum(total) from orders", ws.member) == [[414.29]]
    limit_model(ws, "customers", [])
    assert set(column(ws, "orders", "country", ws.member).values()) == {None}
    assert "formula" not in info(ws, "orders", "country", ws.member)
    with pytest.raises(Invalid, match="formula"):
        set_rule(ws, "viewer", [{"field": "total", "op": "lt", "value": 11}], "orders")


def test_one_becomes_personal_with_what_it_reads(ws, shop):
    change_field(ws, "lines", "price", personal=True)
    assert info(ws, "customers", "revenue")["personal"]
    assert "revenue" not in ws.call(ws.admin, "monark_get_record", {"id": shop.Ann["id"]})["data"]
    for arguments in ({"sort": "revenue"}, {"where": "revenue > 1"}):
        with pytest.raises(Forbidden):
            titles(ws, ws.admin, "customers", **arguments)
    change_field(ws, "customers", "revenue", personal=False, label="Turnover")
    assert info(ws, "customers", "revenue")["personal"]
    change_field(ws, "lines", "price", personal=False)
    assert not info(ws, "customers", "revenue")["personal"]


def test_a_cycle_is_refused_by_name(ws, shop):
    with pytest.raises(
        Invalid,
        match="itself: Lines › Total → Customers › Revenue → Orders › Total → Lines › Total",
    ):
        change_field(ws, "lines", "total", formula="order.customer.revenue")
    with pytest.raises(Invalid, match="itself: Loop → Loop"):
        add_formula(ws, "lines", "loop", "loop + 1")


def test_they_follow_renames_and_changes_of_type(ws, shop):
    add_formula(ws, "orders", "is_gold", "customer.tier = 'Gold'")
    change_field(ws, "lines", "quantity", key="qty")
    with ws.acting_as(ws.admin) as actor:
        rename_choice(actor, "customers", "tier", RenameChoice(choice="Gold", name="Top"))
        conversion.convert_field(actor, "lines", "qty", TypeSpec(type="decimal"), accepted_losses=0)
    assert info(ws, "lines", "total")["formula"] == "price * qty * (1 - discount)"
    assert info(ws, "orders", "is_gold")["formula"] == "customer.tier = 'Top'"
    assert column(ws, "orders", "is_gold") == {"o1": True, "o2": True, "o3": False}
    assert column(ws, "orders", "total")["o1"] == 440


def test_an_edit_that_would_break_one_is_refused(ws, shop):
    with ws.acting_as(ws.admin) as actor:
        with pytest.raises(Invalid, match="Lines › Total is worked out from Price"):
            fields.archive_field(actor, "lines", "price")
        with pytest.raises(Invalid, match="Lines › Total would stop working"):
            conversion.convert_field(actor, "lines", "price", TypeSpec(), accepted_losses=0)
    with pytest.raises(Invalid, match="Orders › Total would stop working"):
        change_field(ws, "lines", "total", formula="name")
    change_field(ws, "lines", "total", formula="price * quantity")
    assert column(ws, "orders", "total")["o2"] == 167.4


def test_one_is_empty_while_its_model_is_in_the_trash(ws, shop):
    with ws.acting_as(ws.admin) as actor:
        models.delete_model(actor, "lines")
    assert set(column(ws, "orders", "total").values()) == {None}
    assert "in the trash" in info(ws, "orders", "total")["notice"]
    with ws.acting_as(ws.admin) as actor:
        models.restore_model(actor, "lines")
    assert column(ws, "orders", "total")["o1"] == 440


def test_a_composed_title_is_kept_up_and_found(ws, shop):
    add_formula(ws, "lines", "label", "quantity & ' × ' & upper(name)")
    set_title(ws, "lines", "label")
    assert titles(ws, ws.admin, "lines", search="12 cheese") == ["12 × CHEESE"]
    update = {"id": shop.tofu["id"], "data": {"quantity": 3}}
    assert ws.call(ws.admin, "monark_update_record", update)["title"] == "3 × TOFU"
    assert add_record(ws, "lines", name="é", quantity=1)["title"] == "1 × É"
    change_field(ws, "lines", "label", formula="name & ' ' & round(total / price)")
    assert titles(ws, ws.admin, "lines", search="40") == ["apples 40"]
    with pytest.raises(Invalid, match="would show a personal field"):
        change_field(ws, "lines", "price", personal=True)
    with pytest.raises(Invalid, match="same for everyone"):
        change_field(ws, "lines", "label", formula="order.name")
    with pytest.raises(Invalid, match="same for everyone"):
        set_title(ws, "orders", "country")
    set_title(ws, "lines", "name")
    assert titles(ws, ws.admin, "lines", search="40") == []
    assert column(ws, "lines", "label")["cheese"] == "cheese 12"


def test_a_page_takes_the_same_queries_with_formulas_as_without(ws, shop):
    def count(**arguments):
        listing = {"key": "orders", "limit": 2, **arguments}
        ws.call(ws.member, "monark_list_records", listing)
        with ws.queries() as statements:
            ws.call(ws.member, "monark_list_records", listing)
        return len([one for one in statements if one.lstrip().startswith(("SELECT", "WITH"))])

    plain = count(fields=["name"])
    assert count(fields=["total", "country", "customer.revenue"]) == plain
    assert count(fields=["name"], sort="-total", where="total > 1") == plain
    through_two = [{"field": "customer.orders.total", "op": "gt", "value": 1}]
    assert count(fields=["name"], filter=through_two) <= plain + 1


def test_the_deepest_formula_that_is_taken_works_wherever_it_is_used(ws, shop):
    set_rule(ws, "member", [{"field": "order.customer.country", "value": "France"}], "lines")
    text = "sum(orders.total)"
    with pytest.raises(Invalid, match="too complex"):
        for _ in range(60):
            change_field(ws, "customers", "revenue", formula=(text := f"coalesce({text}, 1)"))
    path = "order.customer.revenue"
    narrowed = {"key": "lines", "filter": [{"field": path, "op": "gt", "value": 1}]}
    for user in (ws.admin, ws.member):
        listing = narrowed | {"sort": path, "fields": [path], "limit": 2}
        page = ws.call(user, "monark_list_records", listing)
        assert ws.call(user, "monark_list_records", listing | {"cursor": page["nextCursor"]})[
            "items"
        ]
        totals = narrowed | {"groupBy": [path], "metrics": [f"max:{path}"]}
        assert ws.call(user, "monark_aggregate_records", totals)["rows"][0][path] == 582.29
        assert query(ws, "select revenue from customers where name = 'Ann'", user) == [[582.29]]


def test_an_automation_reads_them_and_its_where_follows_a_rename(ws, shop):
    listing = {"key": "orders", "where": "sum(lines.price * quantity) > 1000"}
    note = {
        "key": "customers",
        "data": {"name": "{{ trigger.record.data.total }} of {{ steps.big.total }}"},
    }
    nodes = [
        {
            "id": "start",
            "type": "trigger.event",
            "config": {"event": "record.created", "model": "lines"},
        },
        {"id": "big", "type": "monark_list_records", "config": listing},
        {"id": "note", "type": "monark_create_record", "config": note},
    ]
    edges = [{"source": "start", "target": "big"}, {"source": "big", "target": "note"}]
    made = ws.call(
        ws.admin, "automation_create", {"name": "A", "graph": {"nodes": nodes, "edges": edges}}
    )
    ws.call(ws.admin, "automation_enable", {"id": made["id"]})
    change_field(ws, "lines", "quantity", key="qty", label="Qty")
    add_record(ws, "lines", name="new", price=2.5, qty=3)
    ws.run_jobs()
    assert "7.5 of 1" in titles(ws, ws.admin, "customers")


@pytest.mark.parametrize(
    ("model", "name", "formula", "data", "told"),
    [
        ("lines", "tofu", "total", {"quantity": 2}, "142.29 to 31.62"),
        ("lines", "tofu", "order.customer.revenue > 1000", {"order": "o3"}, "false to true"),
        ("orders", "o1", "country & total", {"customer": "Bo"}, "France440.00 to Peru440.00"),
        ("orders", "o1", "country", {"customer": None}, "France to "),
    ],
)
def test_an_event_has_its_value_before_and_after(ws, shop, model, name, formula, data, told):
    add_formula(ws, model, "watched", formula)
    make_model(ws, "tasks", [{"key": "name"}])
    step = create(
        "tell", name="{{ trigger.before.data.watched }} to {{ trigger.record.data.watched }}"
    )
    if formula != "total":  # An edit of a linked record would change it unnoticed.
        with pytest.raises(Invalid, match="comes from linked records"):
            save(ws, on("record.updated", model=model, changed=["watched"]), step)
    changed = ["watched"] if formula == "total" else list(data)
    save(ws, on("record.updated", model=model, changed=changed), step, enabled=True)
    for sent in ({"name": "renamed"}, data):
        ws.call(ws.admin, "monark_update_record", {"id": vars(shop)[name]["id"], "data": sent})
    ws.run_jobs()
    assert titles(ws, ws.admin, "tasks") == [told]


def test_a_card_shows_a_new_formula_and_what_a_set_makes_of_it(ws, shop, monkeypatch):
    big = {"key": "big", "type": "formula", "formula": "revenue > 1000"}
    promote = {"key": "customers", "where": "big", "set": {"tier": "if(big, 'Gold', tier)"}}
    with stand_in_model(ws, monkeypatch) as model:
        adding = ("monark_add_field", {"key": "customers", "field": big})
        model.will(Calls(adding, ("monark_update_records", promote)))
        chat = Chat(ws, ws.admin)
        cards = chat.say()
        assert "revenue > 1000" in cards.shown and "<del>Plain</del>" in cards.html
        assert chat.confirm(*cards.calls).statuses == ["succeeded"] * 2
    assert column(ws, "customers", "tier") == {"Ann": "Gold", "Bo": "Gold", "Cy": None}


def test_a_sort_of_every_row_agrees_with_the_values(ws, shop):
    """On PostgreSQL it has SQL of its own."""
    add_record(ws, "orders", name="o4", customer="Cy")
    formulas = [
        "count(orders)",
        "max(orders.total)",
        "sum(orders.lines.quantity) filter (where orders.total > 200) - count(orders)",
        "sum(orders.total * length(name))",
        "count(orders) filter (where orders.country = country)",
        "list(orders.name)",
        "avg(orders.total)",
    ]
    add_record(ws, "customers", name="Di")
    for number, formula in enumerate(formulas):
        add_formula(ws, "customers", key := f"f{number}", formula)
        values = list(column(ws, "customers", key).values())
        expected = sorted((one for one in values if one is not None), reverse=True)
        walked, listing = [], {"key": "customers", "sort": f"-{key}", "limit": 1}
        for _ in values:
            page = ws.call(ws.admin, "monark_list_records", listing)
            walked.append(page["items"][0]["data"][key])
            listing["cursor"] = page["nextCursor"]
        assert walked == expected + [None] * values.count(None), formula


def test_a_rollup_of_rollups_leaves_room_for_more(ws, shop):
    add_formula(ws, "orders", "share", "round(total / customer.revenue * 100)")
    add_formula(ws, "customers", "largest", "max(orders.share)")
    found = column(ws, "customers", "largest", where="revenue > 500 and largest < 100")
    assert found == {"Ann": 76}


def test_they_hold_through_undo_an_export_that_comes_back_and_a_backup(
    ws, shop, new_workspace, tmp_path
):
    change = {"key": "lines", "where": "total > 170", "set": {"quantity": "quantity * 2"}}
    changed = ws.call(ws.admin, "monark_update_records", change)
    assert column(ws, "orders", "total")["o1"] == 614
    ws.call(ws.admin, "monark_undo_change", {"id": changed["changeId"]})
    revenue = {"Ann": 582.29, "Bo": 1696, "Cy": 0}
    assert column(ws, "customers", "revenue") == revenue
    exported = ws.command("export", "orders").stdout.replace("440.00", "1.00")
    assert "“total” is left out" in run_import(ws, exported, "--key", "name", model="orders").output
    assert ws.command("backup", tmp_path / "all.zip").exit_code == 0
    fresh = new_workspace(cast=False)
    assert fresh.command("restore", tmp_path / "all.zip").exit_code == 0
    assert column(fresh, "customers", "revenue", ws.admin) == revenue
