"""Selected records go to the trash, come back and are erased as a set."""

import pytest

from myapp.core.errors import NotFound
from tests.support.deals import add_record, make_model, set_rule, titles

FIELDS = [{"key": "name"}, {"key": "code", "unique": True}, {"key": "owner", "type": "user"}]


@pytest.fixture
def act(ws):
    make_model(ws, fields=FIELDS)
    web = ws.web(ws.member)

    def act(action, ids):
        sent = {"ids": " ".join(ids)}
        return web.post(f"/data/deals/selected/{action}", data=sent, follow_redirects=True).text

    return act


def add(ws, count):
    new = [{"name": f"Deal {number}", "code": str(number)} for number in range(count)]
    made = ws.call(ws.admin, "monark_write_records", {"key": "deals", "create": new})
    return [one["id"] for one in made["created"]]


def test_more_records_take_no_more_queries(ws, act):
    def queries(count):
        ids, counts = add(ws, count), []
        for action, left in (("delete", 0), ("restore", count), ("delete", 0), ("erase", 0)):
            with ws.queries() as statements:
                assert f"{count} records" in act(action, ids)
            counts.append(len(statements))
            assert len(titles(ws, ws.admin, search="deal")) == left
        return counts

    queries(2)
    assert queries(30) == queries(60)
    assert len(ws.activity("record.restored")) == len(ws.activity("record.erased")) == 92
    assert not any(one.before or one.after for one in ws.activity("record."))


@pytest.mark.parametrize("action", ["delete", "restore", "erase"])
def test_one_hidden_record_stops_them_all(ws, act, action):
    mine, hidden = (add_record(ws, name="A", owner=one.id)["id"] for one in (ws.member, ws.admin))
    if action != "delete":
        act("delete", [mine, hidden])
    set_rule(ws, "member", [{"field": "owner", "value": "@me"}])
    logged = len(ws.activity("record."))
    assert "There is no" in act(action, [mine, hidden])
    assert len(ws.activity("record.")) == logged
    assert "1 record" in act(action, [mine])


def test_a_batch_names_the_delete_that_is_repeated(ws, act):
    first, second = add(ws, 2)
    with pytest.raises(NotFound, match=r"delete\.2: .* is given twice"):
        ws.call(
            ws.member, "monark_write_records", {"key": "deals", "delete": [first, second, first]}
        )
    assert len(titles(ws, ws.admin)) == 2


def test_two_in_the_trash_with_one_unique_value_are_not_restored_together(ws, act):
    ids = []
    for _ in range(2):
        ids += add(ws, 1)
        act("delete", ids[-1:])
    assert "“Deal 0”: Code must be unique" in act("restore", ids)
    assert "Restored 1 record" in act("restore", ids[:1])
    assert "Code must be unique" in act("restore", ids[1:])
