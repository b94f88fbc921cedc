"""Going back to a version from before a field's type changed."""

import pytest

from myapp.core.errors import Conflict
from myapp.data.model_schemas import TypeSpec
from myapp.data.operations.conversion import convert_field
from myapp.data.operations.fields import restore_field
from myapp.data.operations.history import revert_record, save_edits
from tests.support.deals import add_record, make_model, read_record


@pytest.fixture
def record(ws):
    """Its size has been empty, n/a, 12 and 15, as text."""
    make_model(ws, fields=[{"key": "name"}, {"key": "size"}])
    record = add_record(ws, name="First")
    for data in ({"size": "n/a"}, {"size": "12", "name": "Second"}, {"size": "15"}):
        change(ws, record, **data)
    return record


def change(ws, record, **data):
    ws.call(ws.admin, "monark_update_record", {"id": record["id"], "data": data})


def convert(ws, kind):
    with ws.acting_as(ws.admin) as actor:
        convert_field(actor, "deals", "size", TypeSpec(type=kind), accepted_losses=0)


def reverted(ws, record, version):
    with ws.acting_as(ws.member) as actor:
        return revert_record(actor, record["id"], version).data


def test_the_old_value_is_converted_through_every_change_of_type(ws, record):
    convert(ws, "integer")
    change(ws, record, size=20)
    convert(ws, "decimal")
    change(ws, record, size=20.5)
    sizes = [reverted(ws, record, version)["size"] for version in (3, 4, 1, 5, 6)]
    assert sizes == [12, 15, None, 20, 20.5]


def test_a_value_that_does_not_convert_stops_the_whole_revert(ws, record):
    convert(ws, "integer")
    page = ws.web(ws.member).post(
        f"/data/deals/{record['id']}/revert", data={"version": 2}, follow_redirects=True
    )
    assert "Nothing was reverted. Size has another type now" in page.text
    assert read_record(ws, record)["data"] == {"name": "Second", "size": 15}


def test_a_restored_earlier_form_is_a_field_of_its_own(ws, record):
    convert(ws, "integer")
    with ws.acting_as(ws.admin) as actor:
        restore_field(actor, "deals", "size_as_text")
    change(ws, record, size=20)
    change(ws, record, size_as_text="large")
    assert reverted(ws, record, 5) == {"name": "Second", "size": 20, "size_as_text": "15"}


def test_an_edit_from_before_the_change_of_type_still_meets_its_conflict(ws, record):
    convert(ws, "integer")
    with ws.acting_as(ws.member) as actor, pytest.raises(Conflict):
        save_edits(actor, record["id"], {"size": 13}, seen_version=3)
