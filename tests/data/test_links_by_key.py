import pytest

from myapp.core.errors import Invalid
from myapp.data.model_schemas import TypeSpec
from myapp.data.operations import conversion
from tests.support.deals import add_record, make_model
from tests.support.transfers import fields_of, stored

FIRMS = [
    {"key": "name"},
    {"key": "code", "unique": True},
    {"key": "old_no", "type": "integer"},
    {"key": "mail", "type": "email", "unique": True},
]


@pytest.fixture
def firms(ws):
    make_model(ws, "firms", FIRMS)
    rows = (("Acme, Inc.", "AC", 1), ("Bolt", "BO", 2))
    return [
        add_record(ws, "firms", name=name, code=code, old_no=number, mail=f"{number}@example.com")[
            "id"
        ]
        for name, code, number in rows
    ]


def test_a_link_takes_a_title_a_key_and_the_lists_of_other_apps(ws, firms):
    make_model(
        ws, "things", [{"key": "by", "type": "relation", "target": "firms", "multiple": True}]
    )
    notion = "Acme, Inc. (https://www.notion.so/Acme-01?pvs=21), Bolt (Firms/Bolt%2002.md)"
    for sent in ("ac; Bolt", '"Acme, Inc.",Bolt', "AC,BO", notion):
        assert add_record(ws, "things", by=sent)["data"]["by"] == firms
    with pytest.raises(Invalid, match="No record “Cog”"):
        add_record(ws, "things", by="Bolt,Cog")


def test_a_personal_key_finds_nothing_for_those_who_do_not_see_it(ws, firms):
    make_model(ws, "things", [{"key": "by", "type": "relation", "target": "firms"}])
    with pytest.raises(Invalid, match="No record"):
        ws.call(
            ws.member, "monark_create_record", {"key": "things", "data": {"by": "1@example.com"}}
        )


def test_a_column_becomes_links_afterwards_by_a_chosen_field(ws, firms, monkeypatch):
    monkeypatch.setattr(conversion, "SINGLE_LOOK_UPS", 1)
    make_model(ws, "things", [{"key": "name"}, {"key": "by", "type": "integer"}])
    for number in (2, 1, 9):
        add_record(ws, "things", name="T", by=number)
    spec = TypeSpec(type="relation", target="firms", match_by="Old no")
    with ws.acting_as(ws.admin) as actor:
        assert conversion.preview_conversion(actor, "things", "by", spec).lost == 1
        conversion.convert_field(actor, "things", "by", spec, accepted_losses=1)
    assert [row["by"] for row in stored(ws)] == [firms[1], firms[0], None]
    assert fields_of(ws)["by"]["matchBy"] == "old_no"
    add_record(ws, "firms", name="1")
    with pytest.raises(Invalid, match="Several records"):
        add_record(ws, "things", by="1")
