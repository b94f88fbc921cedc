"""A small model that many tests share."""

from myapp.accounts import directory
from myapp.data import catalog
from myapp.data.operations import rules
from myapp.data.schemas import Selection

DEAL_FIELDS = [
    {"key": "name", "required": True},
    {"key": "notes", "type": "long_text"},
    {"key": "amount", "type": "decimal", "currency": "USD"},
    {"key": "stage", "type": "select", "choices": ["lead", "won", "lost"]},
    {"key": "due", "type": "date"},
    {"key": "owner", "type": "user"},
    {"key": "email", "type": "email"},
]


def make_model(ws, key="deals", fields=DEAL_FIELDS):
    return ws.call(ws.admin, "monark_create_model", {"key": key, "fields": fields})


def add_record(ws, key="deals", /, **data):
    arguments = {"key": key, "data": data}
    return ws.call(ws.admin, "monark_create_record", arguments, opt_ins=["data-models:pii"])


def read_record(ws, record):
    """The record as it is now, personal fields included."""
    return ws.call(ws.admin, "monark_get_record", {"id": record["id"]}, opt_ins=["data-models:pii"])


def titles(ws, user, key="deals", /, **arguments):
    page = ws.call(user, "monark_list_records", {"key": key, "limit": 100, **arguments})
    assert page["total"] == len(page["items"])
    return [record["title"] for record in page["items"]]


def role_id(ws, key):
    with ws.context():
        return directory.role_by_key(key).id


def set_rule(ws, role, conditions, key="deals", match="all"):
    """Limit a role, named by its key, to the rows that a filter picks."""
    chosen = role_id(ws, role)
    with ws.acting_as(ws.admin) as actor:
        rules.set_row_rule(actor, chosen, Selection(key=key, filter=conditions, match=match))


def make_read_only(ws, role, *names, key="deals"):
    chosen = role_id(ws, role)
    with ws.acting_as(ws.admin) as actor:
        model = catalog.model_by_key(key)
        rules.set_read_only(actor, key, chosen, [model.field(one, one).column for one in names])


def limit_model(ws, key, roles):
    """To the roles with these keys. None lifts the limit."""
    role_ids = roles and [role_id(ws, role) for role in roles]
    with ws.acting_as(ws.admin) as actor:
        rules.limit_model(actor, key, role_ids)
