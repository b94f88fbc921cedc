import pytest

from tests.support.chat import Chat
from tests.support.deals import add_record, make_model
from tests.support.models import stand_in_model
from tests.support.tool_server import tool_server


@pytest.fixture
def model(ws, monkeypatch):
    with stand_in_model(ws, monkeypatch, "anthropic") as model:
        yield model


@pytest.fixture(params=["anthropic", "openai", "responses"])
def each_model(request, ws, monkeypatch):
    with stand_in_model(ws, monkeypatch, request.param) as model:
        yield model


@pytest.fixture
def chat(ws):
    return Chat(ws, ws.member)


@pytest.fixture
def deal(ws):
    make_model(ws)
    return add_record(ws, name="Acme", stage="lead", amount=100, email="buyer@example.com")


@pytest.fixture
def docs(ws, monkeypatch):
    with tool_server(ws, monkeypatch) as docs:
        yield docs
