"""A new secret is shown after a redirect, so that reloading its page makes no second one."""

from datetime import timedelta
from typing import Any
from urllib.parse import unquote, urlsplit

from flask import redirect, request, session
from werkzeug.wrappers import Response

from myapp.core.db.transactions import transaction
from myapp.core.util import clock, codec, crypto
from myapp.core.web.receipts import add_receipt

_WAITING = "secret_to_show"
_LIFETIME = timedelta(minutes=10)


def redirect_with_secret(url: str, secret: Any) -> Response:
    """It travels encrypted in the session, to the one page that may `take_secret`."""
    session[_WAITING] = {
        "path": unquote(urlsplit(url).path),
        "until": (clock.now() + _LIFETIME).timestamp(),
        "sealed": crypto.encrypt(codec.dumps(secret)),
    }
    return redirect(url)


def take_secret() -> Any:
    """The secret that waits for this page, or None. A copy of the cookie does not get it again."""
    waiting = session.get(_WAITING)
    here = request.script_root + request.path
    if request.method != "GET" or not waiting or waiting["path"] != here:
        return None
    with transaction():
        is_due = clock.now().timestamp() < waiting["until"] and add_receipt(waiting["sealed"])
    del session[_WAITING]
    return codec.loads(crypto.decrypt(waiting["sealed"])) if is_due else None
