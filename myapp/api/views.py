import re
from collections.abc import Callable
from typing import Any

from flask import Response, request
from flask.blueprints import BlueprintSetupState

from myapp.accounts.bearer import actor_for_token, bearer_secret
from myapp.api.area import api
from myapp.api.idempotency import write_once
from myapp.api.openapi import openapi_document
from myapp.api.routes import Route, routes_of
from myapp.changes.approval.asking import call_or_propose
from myapp.core.errors import Invalid, Unauthenticated, choices
from myapp.core.guards import checks_own_credentials
from myapp.core.tools import answer, with_change_id
from myapp.core.web.errors import refusal_response
from myapp.core.web.ratelimit import throttle_credential
from myapp.core.web.responses import json_body, json_response


@api.get("/openapi.json")
@checks_own_credentials
def openapi() -> Response:
    return json_response(openapi_document())


@api.record_once
def _add_tool_routes(state: BlueprintSetupState) -> None:
    for route in routes_of(state.app.extensions["monark.registry"]):
        rule = re.sub(r"\{(\w+)\}", r"<\1>", route.path)
        state.add_url_rule(rule, route.tool.name, _view_for(route), methods=[route.method])


def _view_for(route: Route) -> Callable[..., Response]:
    @checks_own_credentials
    def call_tool(**path_arguments: str) -> Response:
        secret = bearer_secret(request.environ.get("HTTP_AUTHORIZATION", ""))
        actor = with_change_id(actor_for_token(secret, "api"), route.tool)
        throttle_credential(actor)
        arguments = _arguments(route, path_arguments)
        if route.tool.writes and (key := request.environ.get("HTTP_IDEMPOTENCY_KEY")) is not None:
            return write_once(actor, route, arguments, key)
        result = call_or_propose(actor, route.tool, arguments)
        return json_response(answer(actor, route.tool, result), route.status_of(result))

    return call_tool


def _arguments(route: Route, path_arguments: dict[str, str]) -> dict[str, Any]:
    given: list[tuple[str, Any]] = []
    for name, values in request.args.lists():
        if len(values) > 1 and route.takes_list(name):  # As HTTP libraries write a list.
            given.append((name, values))
        else:
            given.extend((name, value) for value in values)
    if route.method != "GET":
        given.extend(json_body().items())
    arguments: dict[str, Any] = dict(path_arguments)
    for name, value in given:
        if arguments.setdefault(name, value) != value:
            problem = "This is given twice, with different values."
            if name in path_arguments:
                others = route.tool.input_schema["properties"].keys() - path_arguments.keys()
                problem += f" The address has it. Valid beside it: {choices(sorted(others))}."
            raise Invalid.at(name, problem)
    return arguments


@api.errorhandler(Unauthenticated)
def _challenge(error: Unauthenticated) -> Any:
    response = refusal_response(error)
    response.headers["WWW-Authenticate"] = "Bearer"
    return response
