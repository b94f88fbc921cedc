import pytest

from tests.support.shop import make_shop


@pytest.fixture
def shop(ws):
    return make_shop(ws)
