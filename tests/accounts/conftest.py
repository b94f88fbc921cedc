import pytest

from tests.support.identity_provider import identity_provider


@pytest.fixture
def provider(ws):
    """A provider that `ws` is set up for. It knows the member as `member`, and the admin as `admin`."""
    with identity_provider() as running:
        running.add("member", ws.member.email)
        running.add("admin", ws.admin.email)
        assert ws.web(ws.admin).post("/admin/sign-in", data=running.settings()).status_code == 302
        yield running
