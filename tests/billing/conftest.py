import pytest

from tests.support.stripe_api import connect, stand_in


@pytest.fixture
def api(ws, monkeypatch):
    """A stand-in for Stripe, which the workspace is connected to."""
    with stand_in(ws, monkeypatch) as api:
        connect(ws)
        yield api
