"""A model with a field of every type, and a record that fills them all."""

import io

from myapp.data.operations.attachments import upload_file
from myapp.data.types import FIELD_TYPES
from tests.support.deals import add_record, make_model

KEY = "samples"
_OPTIONS = {
    "text": {"unique": True},
    "decimal": {"currency": "KWD"},
    "select": {"choices": ["red", "grün", "青"]},
    "multi_select": {"choices": ["red", "grün", "a, b"]},
    "relation": {"target": "places", "multiple": True},
}
# Each is named after its type.
FIELDS = [{"key": f"a_{name}", "type": name, **_OPTIONS.get(name, {})} for name in FIELD_TYPES]
VALUES = {
    "a_text": "Zoë 東京 \u200fשלום 🌱",
    "a_long_text": 'Two lines,\r\nwith "quotes", a \\ and a \u2028.',
    "a_integer": 999_999_999_999_999_999,
    "a_decimal": -52.125,
    "a_number": 0.1 + 0.2,
    "a_boolean": False,
    "a_date": "0001-01-01",
    "a_datetime": "1969-12-31T23:59:59.999999Z",
    "a_select": "青",
    "a_multi_select": ["grün", "a, b"],
    "a_email": "ana@example.com",
    "a_phone": "+1 206 555 0100",
    "a_url": "https://example.com/a?b=c#d",
}
FILE_CONTENT = bytes(range(256))


def add_every_type(ws):
    """Make the model and the one that it links to, and return the full record."""
    make_model(ws, "places", [{"key": "name"}])
    make_model(ws, KEY, FIELDS)
    places = [add_record(ws, "places", name=name)["id"] for name in ("North", "South")]
    with ws.acting_as(ws.admin) as admin:
        file = upload_file(admin, io.BytesIO(FILE_CONTENT), "prix d’été.bin")
    record = add_record(ws, KEY, **VALUES, a_relation=places, a_user=ws.member.id, a_file=file.id)
    assert None not in record["data"].values()
    return record
