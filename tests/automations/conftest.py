import pytest

from tests.support.deals import make_model


@pytest.fixture
def models(ws):
    make_model(ws)
    make_model(
        ws, "tasks", [{"key": "title", "required": True}, {"key": "size", "type": "integer"}]
    )


@pytest.fixture
def builder(ws):
    """Someone who builds automations and works with records, and is no admin."""
    ws.set_role(
        "builder",
        *(f"automation.{verb}" for verb in ("view", "create", "manage", "run")),
        "data-models.read-schema",
        "data-models.record-read",
        "data-models.record-write",
        "data-models:pii",
    )
    return ws.add_user("builder", ["builder"])
