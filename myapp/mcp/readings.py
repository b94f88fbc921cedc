"""Resources, prompts, and the completion of their arguments."""

import logging
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import islice
from typing import Any

import mcp_types as types
from mcp.shared.exceptions import MCPError
from mcp.shared.uri_template import UriTemplate

from myapp.changes.reads import note_read
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.budget import MAX_RESULT_BYTES
from myapp.core.db.paging import decode_cursor, encode_cursor
from myapp.core.definitions import AnyDefinition
from myapp.core.errors import Forbidden, NotFound, TooLarge, choices, quoted
from myapp.core.registry import registry
from myapp.core.resources import AnyPrompt, AnyResource, Attachment
from myapp.core.search.terms import fold
from myapp.mcp.content import resource_contents, size, with_attachments

log = logging.getLogger("monark.mcp")

PAGE_SIZE = 100

_template = cache(UriTemplate.parse)


def list_resources(actor: Actor, params: types.PaginatedRequestParams) -> dict[str, Any]:
    after = tuple(map(str, decode_cursor(params.cursor, 2))) if params.cursor else ("", "")
    found = dict(islice(_instances_after(actor, after), PAGE_SIZE + 1))
    shown = list(found)[:PAGE_SIZE]
    while len(shown) > 1 and size([found[key] for key in shown]) > MAX_RESULT_BYTES:
        shown = shown[: len(shown) // 2]
    next_cursor = encode_cursor(shown[-1]) if len(found) > len(shown) else None
    return {"resources": [found[key] for key in shown], "nextCursor": next_cursor}


def _instances_after(
    actor: Actor, after: tuple[str, ...]
) -> Iterator[tuple[tuple[str, str], dict[str, str]]]:
    """In order of their resource's name and their argument's value."""
    offered = registry().offered(actor, registry().resources)
    for resource in sorted(offered, key=lambda resource: resource.name):
        name, variables = resource.name, resource.variables
        if name < after[0] or len(variables) > 1:
            continue
        titles = _choices(actor, resource, variables[0]) if variables else {"": resource.label}
        for value in sorted(value for value in titles if (name, value) > after):
            uri, title = _template(name).expand(dict.fromkeys(variables, value)), titles[value]
            yield (name, value), _described(resource) | {"uri": uri, "name": title, "title": title}


def _choices(actor: Actor, definition: AnyResource | AnyPrompt, name: str) -> Mapping[str, str]:
    try:
        return definition.choices[name](actor) if name in definition.choices else {}
    except Exception:
        log.exception("The choices of %s raised, so there are none", definition.name)
        return {}


def _described(resource: AnyResource) -> dict[str, str]:
    return {"description": resource.description, "mimeType": resource.mime_type}


def list_templates(actor: Actor, params: types.PaginatedRequestParams) -> dict[str, Any]:
    return {
        "resourceTemplates": [
            _described(each) | {"uriTemplate": each.name, "name": each.label, "title": each.label}
            for each in registry().offered(actor, registry().resources)
            if each.variables
        ]
    }


def read_resource(actor: Actor, params: types.ReadResourceRequestParams) -> dict[str, Any]:
    try:
        resource, arguments = _resource_at(actor, params.uri)
        attachment = Attachment(params.uri, resource.mime_type, _run(actor, resource, arguments))
        note_read(actor, resource.label, arguments)
    except NotFound as error:
        raise MCPError(types.INVALID_PARAMS, error.message, {"uri": params.uri[:2000]}) from None
    contents = resource_contents(attachment, resource.when_cut)
    if "blob" in contents and size(contents) > MAX_RESULT_BYTES:
        raise TooLarge(f"A resource may be at most 60 kB. {resource.when_cut}")
    return {"contents": [contents]}


def _resource_at(actor: Actor, uri: str) -> tuple[AnyResource, Mapping[str, object]]:
    for resource in registry().resources.values():
        arguments = _template(resource.name).match(uri)
        if arguments is not None and registry().serves(actor, resource):
            return resource, arguments
    raise NotFound(f"There is no resource at {quoted(uri)}.")


def _run(actor: Actor, definition: AnyDefinition, arguments: object) -> Any:
    log.info("read=%s user=%s credential=%s", definition.name, actor.user_id, actor.credential)
    try:
        definition.access.check(actor)
        return definition.function(actor, definition.input.parse(arguments))
    except Forbidden as error:
        activity.note_denial(actor, definition.name, error)
        raise


def list_prompts(actor: Actor, params: types.PaginatedRequestParams) -> dict[str, Any]:
    return {
        "prompts": [_listed(prompt) for prompt in registry().offered(actor, registry().prompts)]
    }


def _listed(prompt: AnyPrompt) -> dict[str, Any]:
    required = prompt.input_schema.get("required", ())
    return {
        "name": prompt.name,
        "title": prompt.label,
        "description": prompt.description,
        "arguments": [
            {"name": name, "description": schema.get("description"), "required": name in required}
            for name, schema in prompt.input_schema["properties"].items()
        ],
    }


def get_prompt(actor: Actor, params: types.GetPromptRequestParams) -> dict[str, Any]:
    prompt = registry().prompts.get(params.name)
    if prompt is None or not registry().serves(actor, prompt):
        valid = choices(each.name for each in registry().offered(actor, registry().prompts))
        raise NotFound(f"There is no prompt named {quoted(params.name)}. Prompts: {valid}.")
    parts = _run(actor, prompt, params.arguments or {})
    blocks = with_attachments([parts] if isinstance(parts, str) else list(parts))
    if size(blocks) > MAX_RESULT_BYTES + 1_000:
        raise TooLarge("A prompt may be at most 60 kB. Give it less text.")
    messages = [{"role": "user", "content": block} for block in blocks]
    return {"description": prompt.description, "messages": messages}


def complete(actor: Actor, params: types.CompleteRequestParams) -> dict[str, Any]:
    definition: AnyPrompt | AnyResource | None
    if isinstance(params.ref, types.PromptReference):
        definition = registry().prompts.get(params.ref.name)
    else:
        definition = registry().resources.get(params.ref.uri)
    if definition is None or not registry().offers(actor, definition):
        raise NotFound("There is no such prompt or resource template.")
    typed, titles = fold(params.argument.value), _choices(actor, definition, params.argument.name)
    found = sorted(value for value, title in titles.items() if typed in fold(f"{value} {title}"))
    more = len(found) > PAGE_SIZE
    return {"completion": {"values": found[:PAGE_SIZE], "total": len(found), "hasMore": more}}
