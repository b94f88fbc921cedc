import pytest
from werkzeug.exceptions import NotFound
from werkzeug.middleware.dispatcher import DispatcherMiddleware

from tests.support.servers import serving


@pytest.fixture(params=["", "/monark"], ids=["root", "prefix"])
def hosted(request, new_workspace):
    """A workspace and its public address, behind a proxy that passes on nothing but its prefix."""
    proxy = DispatcherMiddleware(NotFound())
    with serving(proxy) as origin:
        prefix = request.param
        ws = new_workspace(base_url=origin + prefix if prefix else "")
        if prefix:
            proxy.mounts[prefix] = ws.app
        else:
            proxy.app = ws.app
        yield ws, origin + prefix
