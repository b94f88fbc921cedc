"""The registry and `invoke`, through a plugin whose tools are sound and unsound."""

import json
import logging
from collections.abc import Callable

import pytest

from myapp.accounts.bearer import actor_for_token
from myapp.core.area import Area
from myapp.core.audit.activity import Entry, record
from myapp.core.errors import Conflict, Forbidden, NotFound
from myapp.core.guards import in_session, requires, signed_in
from myapp.core.registry import registry
from myapp.core.schemas import Input, NoArguments, Ok
from myapp.core.tools import tool_called
from tests.support.deals import make_model


class Opaque(Input):
    callback: Callable[[], None]


def sample_area():
    area = Area("sample", __name__, title="Sample")

    def declare(name, guard):
        @area.tool(name, label=name)
        @guard
        def tool(actor, args: NoArguments) -> Ok:
            return Ok()

    declare("sound", signed_in)
    declare("undeclared", lambda function: function)
    declare("browser_only", in_session)
    for gate in ("open", "admins", "broken"):
        declare(f"gate_{gate}", requires("profile:read", gate=f"sample:{gate}"))
    area.gate("sample:admins")(lambda actor: actor.is_admin)
    area.gate("sample:broken")(lambda actor: 1 / 0)

    @area.tool("no_schema", label="No schema")
    @signed_in
    def no_schema(actor, args: Opaque) -> Ok:
        return Ok()

    @area.tool("half_done", label="Half done", writes=True)
    @signed_in
    def half_done(actor, args: NoArguments) -> Ok:
        record(actor, Entry("sample.done", "sample", "1"))
        raise Conflict("Too late.")

    @area.get("/sample/undeclared")
    def undeclared_page():
        return "open to all"

    return area


@pytest.fixture
def sample(new_workspace):
    return new_workspace(plugins=[sample_area()])


def offered(ws, user):
    with ws.acting_as(user) as actor:
        return {tool.name for tool in registry().tools_for(actor) if tool.area == "sample"}


@pytest.mark.one_database
def test_what_is_unsound_is_dropped_and_the_rest_goes_on(sample, caplog):
    assert offered(sample, sample.member) == {"sound", "browser_only", "gate_open", "half_done"}
    assert offered(sample, sample.admin) - offered(sample, sample.member) == {"gate_admins"}
    assert "undeclared of sample is dropped" in caplog.text
    assert "no_schema of sample is dropped" in caplog.text
    assert sample.web(sample.admin).get("/sample/undeclared").status_code == 404
    for name, error in (
        ("undeclared", NotFound),
        ("gate_admins", Forbidden),
        ("gate_broken", Forbidden),
    ):
        with pytest.raises(error):
            sample.call(sample.member, name)
    with sample.context():
        holder = actor_for_token(sample.token(sample.admin), "api")
        assert not registry().offers(holder, registry().tool("browser_only"))


def test_a_write_that_fails_leaves_nothing(sample):
    with pytest.raises(Conflict):
        sample.call(sample.member, "half_done")
    assert sample.activity("sample.") == []


def test_every_call_is_logged_and_signalled_without_its_arguments(ws, caplog):
    make_model(ws)
    heard = []

    def listen(actor, name, result, duration):
        heard.append((actor.user_id, name, type(result).__name__, duration > 0))
        raise RuntimeError("A listener's fault is its own.")

    arguments = {"key": "deals", "data": {"name": "Confidential"}}
    with tool_called.connected_to(listen), caplog.at_level(logging.INFO, "monark.tools"):
        ws.call(ws.member, "monark_create_record", arguments)
        with pytest.raises(Forbidden):
            ws.call(ws.viewer, "monark_create_record", arguments)
    assert heard == [
        (ws.member.id, "monark_create_record", "Record", True),
        (ws.viewer.id, "monark_create_record", "Forbidden", True),
    ]
    assert f"tool=monark_create_record user={ws.viewer.id} channel=cli" in caplog.text
    assert "outcome=forbidden" in caplog.text
    assert "Confidential" not in caplog.text


@pytest.mark.one_database
def test_every_built_in_tool_is_sound_and_has_a_flat_schema(ws):
    def check(schema):
        assert isinstance(schema["type"], str)
        assert not {"$ref", "$defs", "anyOf", "oneOf", "allOf", "const"} & set(schema)
        if schema["type"] == "array":
            check(schema["items"])
        for part in schema.get("properties", {}).values():
            check(part)

    with ws.context():
        declared = [tool for area in registry().areas.values() for tool in area.tools]
        assert list(registry().tools.values()) == declared
    for tool in declared:
        check(json.loads(json.dumps(tool.input_schema)))


def test_monark_call_runs_a_tool_as_the_users_agent(ws):
    make_model(ws)
    arguments = json.dumps({"key": "deals", "data": {"name": "Acme"}})
    done = ws.command("call", ws.member.email, "monark_create_record", arguments)
    assert (done.exit_code, json.loads(done.stdout)["title"]) == (0, "Acme")
    assert "email" not in json.loads(done.stdout)["data"]
    for wrong in (
        (ws.viewer.email, "monark_create_record", arguments),
        ("nobody@example.com", "monark_whoami"),
        (ws.member.email, "no_such_tool"),
        (ws.member.email, "monark_whoami", "{"),
    ):
        refused = ws.command("call", *wrong)
        assert (refused.exit_code, refused.stdout, len(refused.stderr.splitlines())) == (1, "", 1)
