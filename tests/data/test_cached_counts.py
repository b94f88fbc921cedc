"""A total is counted once for each actor and state of the records, and is never out of date."""

import json
import random
import re

from myapp.core.db.transactions import rehearsal
from myapp.data.operations.reads import list_records
from myapp.data.operations.writes import create_record
from tests.support.deals import add_record, make_model, set_rule

PARENTS = {"firms": None, "orders": "firms", "lines": "orders"}
LARGE = [{"field": "size", "op": "gte", "value": 2}]


def make_models(ws):
    for key, parent in PARENTS.items():
        link = [{"key": "parent", "type": "relation", "target": parent}] if parent else []
        make_model(ws, key, [{"key": "name"}, {"key": "size", "type": "integer"}, *link])


def total(ws, user, key="lines", **selection):
    return ws.call(user, "monark_list_records", {"key": key, "limit": 1, **selection})["total"]


def counted(ws, *arguments, **selection):
    """The total, and whether the database counted it."""
    with ws.queries() as statements:
        found = total(ws, *arguments, **selection)
    return found, any("count(*)" in one for one in statements)


def test_totals_follow_every_write_for_each_reader(ws):
    make_models(ws)
    set_rule(ws, "viewer", [{"field": "parent.size", "op": "gte", "value": 1}], "orders")
    chance, rows, trash = random.Random(7), {key: {} for key in PARENTS}, {}

    def values(key):
        data = {"name": chance.choice(["red", "blue"]), "size": chance.choice([0, 1, 2, 2, 3, 3])}
        return data | ({"parent": chance.choice(list(rows[to]))} if (to := PARENTS[key]) else {})

    def create(key):
        data = values(key)
        rows[key][add_record(ws, key, **data)["id"]] = data

    def write(key):
        record, action = chance.choice(list(rows[key])), chance.randrange(6)
        if action < 2:
            rows[key][record] = values(key)
            ws.call(ws.admin, "monark_update_record", {"id": record, "data": rows[key][record]})
        elif action < 4 and len(rows[key]) > 2:
            ws.call(ws.admin, "monark_delete_record", {"id": record, "hard": action == 3})
            data = rows[key].pop(record)
            trash.update({record: (key, data)} if action == 2 else {})
        elif trash and action == 4:
            record, (key, rows[key][record]) = trash.popitem()
            ws.call(ws.admin, "monark_restore_record", {"id": record})
        else:
            create(key)

    def expected(has_rule):
        firms, lines = rows["firms"], rows["lines"].values()
        firm_size = {
            n: firms.get(one["parent"], {}).get("size") for n, one in rows["orders"].items()
        }
        orders = {n: size for n, size in firm_size.items() if size or not has_rule}
        return [
            sum(one["size"] >= 2 for one in lines),
            sum(one["name"] == "red" for one in lines),
            sum(one["parent"] in orders for one in lines),
            *[sum((orders.get(one["parent"]) or 0) >= 2 for one in lines)] * 2,
            len(orders),
            len(orders.keys() & {one["parent"] for one in lines if one["size"] >= 2}),
        ]

    def found(user):
        return [
            total(ws, user, filter=LARGE),
            total(ws, user, search="red"),
            total(ws, user, filter=[{"field": "parent", "op": "present"}]),
            total(ws, user, filter=[LARGE[0] | {"field": "parent.parent.size"}]),
            total(ws, user, where="parent.parent.size >= 2"),
            total(ws, user, "orders"),
            total(ws, user, "orders", filter=[LARGE[0] | {"field": "lines.size"}]),
        ]

    for key in ["firms"] * 4 + ["orders"] * 8 + ["lines"] * 16:
        create(key)
    for _ in range(40):
        assert (found(ws.member), found(ws.viewer)) == (expected(False), expected(True))
        write(chance.choice(list(PARENTS)))


def test_a_total_is_counted_again_only_when_it_may_differ(ws):
    make_models(ws)
    for size in (1, 2, 3, 4):
        add_record(ws, "lines", size=size)
    assert counted(ws, ws.member, filter=LARGE) == (3, True)
    add_record(ws, "firms", size=2)
    assert counted(ws, ws.member, filter=LARGE, sort="size") == (3, False)
    assert counted(ws, ws.member, filter=[LARGE[0] | {"value": 3}]) == (2, True)
    assert counted(ws, ws.teammate, filter=LARGE) == (3, True)
    add_record(ws, "lines", size=2)
    assert counted(ws, ws.member, filter=LARGE) == (4, True)
    set_rule(ws, "member", [{"field": "size", "op": "ne", "value": 2}], "lines")
    assert counted(ws, ws.member, filter=LARGE) == (2, True)


def test_the_counts_on_pages_follow_writes_and_rules(ws):
    make_models(ws)
    set_rule(ws, "viewer", LARGE, "orders")
    firm, other = (add_record(ws, "firms", name=name)["id"] for name in ("One", "Other"))
    orders = [add_record(ws, "orders", size=n % 30, parent=firm)["id"] for n in range(60)]
    of_firm = json.dumps([{"field": "parent", "value": firm}])

    def shown(user):
        """On the firm's page and above its table of orders, and whether the database counted."""
        with ws.queries() as statements:
            page = ws.web(user).get(f"/data/firms/{firm}").text
            table = ws.web(user).get("/data/orders", query_string={"filter": of_firm}).text
        counts = {int(re.search(r"(\d+) records\b", text)[1]) for text in (page, table)}
        return counts, any("count(*)" in one and "records_" in one for one in statements)

    assert shown(ws.member) == ({60}, True)
    assert shown(ws.member) == ({60}, False)
    assert shown(ws.viewer) == ({56}, True)
    ws.call(ws.admin, "monark_update_record", {"id": orders[0], "data": {"parent": other}})
    ws.call(ws.admin, "monark_delete_record", {"id": orders[2]})
    assert (shown(ws.member), shown(ws.viewer)) == (({58}, True), ({55}, True))
    ws.call(ws.admin, "monark_restore_record", {"id": orders[2]})
    assert (shown(ws.member), shown(ws.viewer)) == (({59}, True), ({56}, True))


def test_a_total_that_was_rolled_back_is_forgotten(ws):
    make_models(ws)
    for size in (2, 3):
        add_record(ws, "lines", size=size)
    with ws.acting_as(ws.member) as actor, rehearsal():
        create_record(actor, {"key": "lines", "data": {"size": 4}})
        assert list_records(actor, {"key": "lines", "limit": 1, "filter": LARGE}).total == 3
    add_record(ws, "lines", size=0)  # As many writes as the rehearsal had seen.
    with ws.acting_as(ws.member) as actor:
        assert list_records(actor, {"key": "lines", "limit": 1, "filter": LARGE}).total == 2


def test_a_total_follows_the_clock(ws, advance_clock):
    make_model(ws, "slots", [{"key": "name"}, {"key": "ends", "type": "datetime"}])
    for ends in ("@now", "2099-01-01T00:00Z", "2099-01-01T00:00Z"):
        add_record(ws, "slots", ends=ends)
    to_come = [{"field": "ends", "op": "gt", "value": "@now"}]
    set_rule(ws, "viewer", to_come, "slots")

    def totals():
        return [
            total(ws, ws.viewer, "slots"),
            total(ws, ws.member, "slots", filter=to_come),
            total(ws, ws.member, "slots", where="ends > now()"),
        ]

    advance_clock(seconds=-30)
    assert totals() == [3, 3, 3]
    advance_clock(seconds=60)
    assert totals() == [2, 2, 2]
