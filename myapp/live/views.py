"""The poll. It is a POST for the ids on screen, which an address could not hold."""

from contextlib import suppress
from functools import partial

from flask import Response, request

from myapp.core.actor import Actor
from myapp.core.errors import Forbidden, Invalid, NotFound, choices, quoted
from myapp.core.guards import requires, signed_in
from myapp.core.util import codec
from myapp.core.util.ids import digest
from myapp.core.web.responses import json_body, json_response
from myapp.live.answers import Sight, remembered
from myapp.live.area import live
from myapp.live.editors import join_editors, leave_editors
from myapp.live.sights import SIGHTS, Shown
from myapp.wiki.permissions import READ, UPDATE

_EDITORS = "editors"


@live.post("/live")
@signed_in
def poll(actor: Actor) -> Response:
    """The body names what the page watches, each with what it shows. The answer has a value for each."""
    return json_response({name: _value(actor, name, sent) for name, sent in json_body().items()})


def _value(actor: Actor, name: str, sent: object) -> object:
    if name == _EDITORS:
        with suppress(Forbidden, NotFound):
            return join_editors(actor, Shown.parse(sent).of)
        return []
    if name not in SIGHTS:
        raise Invalid(
            f"There is no {quoted(name)} to watch. Valid: {choices([*SIGHTS, _EDITORS])}."
        )
    key = actor.user_id, name, digest(f"{codec.dumps(sent)}{request.query_string!r}")
    return remembered(key, partial(_look, actor, name, sent))


def _look(actor: Actor, name: str, sent: object) -> Sight:
    return SIGHTS[name](actor, Shown.parse(sent))


@live.post("/live/editors/<page_id>/leave")
@requires(READ, UPDATE)
def leave(actor: Actor, page_id: str) -> Response:
    leave_editors(actor, page_id)
    return json_response({})
