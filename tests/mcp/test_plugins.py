import base64
import logging
import re
import sys
import tomllib
from collections.abc import Callable
from pathlib import Path

import anyio
import pytest

from myapp.core.area import Area
from myapp.core.guards import in_session, requires, signed_in
from myapp.core.permissions import Permission
from myapp.core.resources import Attachment, WithAttachments
from myapp.core.schemas import Input, NoArguments, Ok
from myapp.core.tools import tool_called
from tests.support.mcp import Mcp, Refused

pytestmark = pytest.mark.one_database

DOCS = (Path(__file__).parents[2] / "docs" / "extending.md").read_text()
EXAMPLE, HOOKS = re.findall(r"```python\n(.*?)```", DOCS, re.DOTALL)[:2]
PROJECT = tomllib.loads(re.search(r"```toml\n(.*?)```", DOCS, re.DOTALL)[1])["project"]


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Lays a module out as pip would, with its entry point."""
    modules = []

    def install(source, entry_points):
        [(name, target)] = entry_points["monark.areas"].items()
        modules.append(target.partition(":")[0])
        (tmp_path / f"{modules[-1]}.py").write_text(source)
        info = tmp_path / f"{modules[-1]}-1.0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(
            f"Metadata-Version: 2.1\nName: {modules[-1]}\nVersion: 1.0\n"
        )
        (info / "entry_points.txt").write_text(f"[monark.areas]\n{name} = {target}\n")
        monkeypatch.syspath_prepend(tmp_path)

    yield install
    for module in modules:
        sys.modules.pop(module, None)


def new_area(name="extra", **options):
    return Area(name, __name__, title=name.title(), mcp="default", **options)


def declare_all(area, name, guard):
    """A tool, a resource and a prompt under one guard."""

    def function(actor, args: NoArguments) -> Ok:
        return Ok()

    def prompt(actor, args: NoArguments):
        return "Hello"

    area.tool(name, label=name)(guard(function))
    area.resource(f"extra://{name}", label=name)(guard(function))
    area.prompt(name, label=name)(guard(prompt))


def accesses(client, name):
    """Whether all three are listed and usable. They never disagree."""
    outcomes = {
        name in client.tool_names(),
        name in [each["name"] for each in client.request("resources/list")["resources"]],
        name in [each["name"] for each in client.request("prompts/list")["prompts"]],
    }
    for use in (
        lambda: client.call(name),
        lambda: client.request("resources/read", {"uri": f"extra://{name}"}),
        lambda: client.request("prompts/get", {"name": name}),
    ):
        try:
            outcomes.add(bool(use()))
        except Refused:
            outcomes.add(False)
    [outcome] = outcomes
    return outcome


def test_the_documented_plugin_works_as_installed(install, new_workspace):
    install(EXAMPLE, PROJECT["entry-points"])
    ws = new_workspace()
    member = Mcp(ws.with_token(ws.member))
    assert member.call("shipping_quote", {"kilograms": 2}) == {"price": 6.9, "currency": "USD"}
    assert "shipping_quote" not in Mcp(ws.with_token(ws.viewer)).tool_names()
    assert sys.modules["monark_shipping"].shipping.is_plugin
    assert ws.command("mcp", "hide", "shipping").exit_code == 0
    assert "shipping_quote" not in member.tool_names()


def test_the_documented_hooks_work(install, new_workspace, request):
    install(HOOKS, {"monark.areas": {"host": "house_rules:host"}})
    area = new_area()
    declare_all(area, "gated", requires("profile:read", gate="events:authorize"))
    ws = new_workspace(plugins=[area])
    hooks = sys.modules["house_rules"]
    request.addfinalizer(lambda: tool_called.disconnect(hooks.count))
    member = Mcp(ws.with_token(ws.member))

    member.call("monark_whoami")
    assert [call[:2] for call in hooks.calls] == [(ws.member.id, "monark_whoami")]
    assert "monark_create_record" in member.tool_names()
    assert "monark_delete_record" not in member.tool_names()
    with pytest.raises(Refused, match="There is no tool"):
        member.call("monark_delete_record", {"id": "x"})
    assert not accesses(member, "gated")
    assert accesses(Mcp(ws.with_token(ws.admin)), "gated")


def test_tools_resources_and_prompts_fail_closed_alike(new_workspace, caplog):
    area = new_area()
    declare_all(area, "open", signed_in)
    declare_all(area, "scoped", requires("profile:read"))
    declare_all(area, "session", in_session)
    declare_all(area, "unguarded", lambda function: function)
    declare_all(area, "broken_gate", requires("profile:read", gate="broken"))
    declare_all(area, "broken_filter", signed_in)
    area.gate("broken")(lambda actor: 1 / 0)
    area.filter_listings(lambda actor, each: each.label != "broken_filter" or 1 / 0)

    class NoSchema(Input):
        callback: Callable[[], None]

    @area.tool("no_schema", label="No schema")
    @signed_in
    def no_schema(actor, args: NoSchema) -> Ok: ...

    @area.resource("extra://things/{id}", label="Wrong arguments")
    @signed_in
    def wrong_arguments(actor, args: NoArguments): ...

    ws = new_workspace(plugins=[area])
    token, cookie = Mcp(ws.with_token(ws.admin)), Mcp(ws.web(ws.admin))
    assert accesses(token, "open")
    assert accesses(token, "scoped")
    assert not accesses(Mcp(ws.with_token(ws.admin, "data-models.read-schema")), "scoped")
    assert accesses(cookie, "session")
    assert not accesses(token, "session")
    for name in ("unguarded", "broken_gate", "broken_filter"):
        assert not accesses(cookie, name)
    assert "no_schema" not in token.tool_names()
    for dropped in ("tool unguarded", "prompt unguarded", "tool no_schema", "things/{id}"):
        assert f"{dropped} of extra is dropped" in caplog.text


def test_broken_plugins_are_skipped_and_the_rest_served(install, new_workspace, caplog):
    install("import not_installed", {"monark.areas": {"crashes": "crashes:area"}})
    install("area = 1", {"monark.areas": {"number": "number_plugin:area"}})
    takeover = new_area("takeover", permissions=[Permission("data-models:pii", "No opt-in")])
    bad_route, good = new_area("bad_route"), new_area()
    bad_route.get("/<nothing:x>")(signed_in(lambda actor, x: ""))
    good.get("/extra")(signed_in(lambda actor: f"Hello, {actor.name}"))

    ws = new_workspace(plugins=[new_area("data"), takeover, bad_route, good])

    for name in ("crashes", "number", "data", "takeover", "bad_route"):
        assert f"The plugin {name} is skipped" in caplog.text
    assert ws.web(ws.member).get("/extra").text == "Hello, Member"
    assert "monark_whoami" in Mcp(ws.with_token(ws.member)).tool_names()


def test_a_tool_may_attach_files_run_a_loop_or_crash(new_workspace, caplog):
    area = new_area()

    @area.tool("draw", label="Draw")
    @signed_in
    def draw(actor, args: NoArguments) -> WithAttachments:
        anyio.run(anyio.sleep, 0)  # As the outbound client does.
        files = {"extra://small": b"dot", "extra://large": bytes(70_000)}
        return WithAttachments(
            attachments=[Attachment(k, "image/png", v) for k, v in files.items()]
        )

    @area.tool("crash", label="Crash")
    @signed_in
    def crash(actor, args: NoArguments) -> Ok:
        raise RuntimeError("internal detail")

    ws = new_workspace(plugins=[area])
    member = Mcp(ws.with_token(ws.member))
    first, image, note = member.request("tools/call", {"name": "draw"})["content"]
    assert first == {"type": "text", "text": "{}"}
    assert (image["type"], base64.b64decode(image["data"])) == ("image", b"dot")
    assert "extra://large is left out" in note["text"]
    with caplog.at_level(logging.ERROR), pytest.raises(Refused) as refusal:
        member.call("crash")
    assert "internal detail" not in str(refusal.value)
    assert "internal detail" in caplog.text
