"""The OpenAPI document, made from the tools' own declarations."""

from typing import Any

from pydantic.json_schema import models_json_schema

from myapp import __version__
from myapp.api.idempotency import HEADER, MAX_KEY_LENGTH
from myapp.api.routes import Route, routes_of
from myapp.changes.approval.asking import CHANGE_ID
from myapp.core.json_schema import Schema
from myapp.core.registry import registry
from myapp.core.schemas import Output
from myapp.core.tools import Pending
from myapp.core.web.urls import absolute_url

_REFUSALS = {
    "400": "The input is invalid. Nothing was written.",
    "401": "The token is missing, expired or revoked.",
    "403": "The caller lacks a permission.",
    "404": "It does not exist, or the caller may not see it.",
    "409": "It conflicts with the current state, such as a newer version.",
    "413": "The request is past a size limit.",
    "429": "Too many requests. Wait for Retry-After seconds.",
}
_IDEMPOTENCY_KEY = {
    "name": HEADER,
    "in": "header",
    "required": False,
    "description": "Makes the write happen once. For a day, a repeat by the same credential gets "
    "the first answer, and another request under the same key gets 409.",
    "schema": {"type": "string", "minLength": 1, "maxLength": MAX_KEY_LENGTH},
}
_CHANGE_ID = {
    "name": CHANGE_ID,
    "in": "query",
    "required": False,
    "description": "Adds the write to a change that waits for approval. `new` starts one.",
    "schema": {"type": "string"},
}
_WAITS = {
    "description": "Nothing was written yet: it waits for the user's approval.",
    "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Pending"}}},
}
_ERROR = {
    "type": "object",
    "required": ["error"],
    "properties": {
        "error": {
            "type": "object",
            "required": ["code", "message"],
            "properties": {
                "code": {"type": "string"},
                "message": {"type": "string"},
                "fields": {"type": "object", "additionalProperties": {"type": "string"}},
            },
        }
    },
}


def openapi_document() -> dict[str, Any]:
    routes = routes_of(registry())
    outputs: list[type[Output]] = [Pending, *(route.tool.output for route in routes)]
    references, shared = models_json_schema(
        [(model, "serialization") for model in outputs],
        ref_template="#/components/schemas/{model}",
    )
    paths: dict[str, dict[str, Any]] = {}
    for route in routes:
        result = references[route.tool.output, "serialization"]
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route, result)
    error = _as_json({"$ref": "#/components/schemas/Error"})
    return {
        "openapi": "3.1.0",
        "info": {"title": "Monark", "version": __version__},
        "servers": [{"url": absolute_url("/api/v1")}],
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "schemas": {**shared.get("$defs", {}), "Error": _ERROR},
            "responses": {
                status: {"description": text, **error} for status, text in _REFUSALS.items()
            },
        },
    }


def _operation(route: Route, result: Schema) -> dict[str, Any]:
    tool = route.tool
    arguments = dict(tool.input_schema["properties"])
    required = [
        name for name in tool.input_schema.get("required", []) if name not in route.path_arguments
    ]
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": arguments.pop(name)}
        for name in route.path_arguments
    ]
    if tool.writes:
        parameters += [_IDEMPOTENCY_KEY, _CHANGE_ID]
        result = result | {"properties": {"changeId": {"type": ["string", "null"]}}}
    operation: dict[str, Any] = {
        "operationId": tool.name,
        "summary": tool.label,
        "description": f"{tool.description} Needs: {', '.join(map(str, tool.access.needs)) or 'any token'}.",
        "parameters": parameters,
        "responses": {
            str(route.status): {"description": "Success.", **_as_json(result)},
            **({"202": _WAITS} if tool.writes else {}),
            **{status: {"$ref": f"#/components/responses/{status}"} for status in _REFUSALS},
        },
    }
    if route.method in ("GET", "DELETE"):
        for name, schema in arguments.items():
            shape = (
                _as_json(schema) if schema["type"] in ("array", "object") else {"schema": schema}
            )
            parameters.append({"name": name, "in": "query", "required": name in required, **shape})
    elif arguments:
        body = {**tool.input_schema, "properties": arguments, "required": required}
        operation["requestBody"] = {"required": True, **_as_json(body)}
    return operation


def _as_json(schema: Schema) -> dict[str, Any]:
    return {"content": {"application/json": {"schema": schema}}}
