import pytest

from tests.support.long_work import treat_as_large


@pytest.fixture(params=["in place", "in drafts"])
def either_size(request, monkeypatch):
    if request.param == "in drafts":
        treat_as_large(monkeypatch)
