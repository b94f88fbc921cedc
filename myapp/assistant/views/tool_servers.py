from flask import flash, make_response, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from myapp.assistant import catalog
from myapp.assistant.area import assistant
from myapp.assistant.custom.credentials import sign_in_of
from myapp.assistant.forms.admin import AddressForm, GrantsForm, NewServerForm, SignInForm
from myapp.assistant.operations import server_sign_in, tool_servers
from myapp.assistant.operations.assistants import grant_server
from myapp.assistant.permissions import MANAGE_ASSISTANTS
from myapp.assistant.schemas import NewServer, OwnClient, ServerAddress
from myapp.core.actor import Actor
from myapp.core.db.transactions import transaction
from myapp.core.guards import requires
from myapp.core.web.baseline import with_changes
from myapp.core.web.forms import flashing_refusals
from myapp.core.web.security import POLICY_ALLOWING_OUTSIDE_REDIRECT
from myapp.core.web.urls import absolute_url


@assistant.get("/admin/tool-servers")
@requires(MANAGE_ASSISTANTS)
def list_servers(actor: Actor) -> str:
    return render_template(
        "assistant/admin/servers.html",
        servers=catalog.servers().values(),
        assistants=catalog.assistants().values(),
    )


@assistant.route("/admin/tool-servers/new", methods=["GET", "POST"])
@requires(MANAGE_ASSISTANTS)
def new_server(actor: Actor) -> ResponseReturnValue:
    form = NewServerForm()
    if form.validate_on_submit():
        with form.showing_refusals():
            server = tool_servers.add_server(actor, NewServer.parse(form.data))
            return _back_to(server.id)
    return form.render("assistant/admin/new_server.html")


@assistant.route("/admin/tool-servers/<server_id>", methods=["GET", "POST"])
@requires(MANAGE_ASSISTANTS)
def server(actor: Actor, server_id: str) -> ResponseReturnValue:
    found = tool_servers.get_server(actor, server_id)
    form = AddressForm(url=found.url, header_name=found.header_name)
    if form.validate_on_submit():
        with form.showing_refusals():
            tool_servers.move_server(actor, server_id, ServerAddress.parse(form.data))
            flash("Saved. The server answered.")
            return _back_to(server_id)
    use = _use_of(found)
    grants = GrantsForm(formdata=None, grants=use["grants"])
    response = make_response(
        form.render(
            "assistant/admin/server.html",
            server=found,
            use=use,
            grants=grants,
            sign_in=sign_in_of(server_id),
            client=SignInForm(formdata=None),
            callback=absolute_url(server_sign_in.CALLBACK),
        )
    )
    response.headers["Content-Security-Policy"] = POLICY_ALLOWING_OUTSIDE_REDIRECT
    return response


@assistant.post("/admin/tool-servers/<server_id>/sign-in")
@requires(MANAGE_ASSISTANTS)
def begin_sign_in(actor: Actor, server_id: str) -> ResponseReturnValue:
    with flashing_refusals():
        client = OwnClient.parse(SignInForm().data)
        return redirect(server_sign_in.begin(actor, server_id, client), 303)
    return _back_to(server_id)


@assistant.get(server_sign_in.CALLBACK)
@requires(MANAGE_ASSISTANTS)
def finish_sign_in(actor: Actor) -> ResponseReturnValue:
    found = tool_servers.get_server(actor, server_sign_in.server_in(request.args.get("state", "")))
    with flashing_refusals():
        server_sign_in.finish(actor, request.args)
        flash("Signed in.")
    return _back_to(found.id)


@assistant.post("/admin/tool-servers/<server_id>/sign-out")
@requires(MANAGE_ASSISTANTS)
def sign_out(actor: Actor, server_id: str) -> ResponseReturnValue:
    server_sign_in.sign_out(actor, server_id)
    return _back_to(server_id)


@assistant.post("/admin/tool-servers/<server_id>/use")
@requires(MANAGE_ASSISTANTS)
def set_server_use(actor: Actor, server_id: str) -> ResponseReturnValue:
    with flashing_refusals():
        with transaction():
            stored = _use_of(tool_servers.get_server(actor, server_id))
            use = with_changes(stored, {name: request.form.getlist(name) for name in stored})
            tool_servers.mark_safe(actor, server_id, use["safe"])
            grant_server(actor, server_id, use["grants"])
        flash("Saved.")
    return _back_to(server_id)


@assistant.post("/admin/tool-servers/<server_id>/test")
@requires(MANAGE_ASSISTANTS)
def check_server(actor: Actor, server_id: str) -> ResponseReturnValue:
    with flashing_refusals():
        count = len(tool_servers.check_server(actor, server_id).tools)
        flash(f"The server answered, with {count} tool{'' if count == 1 else 's'}.")
    return _back_to(server_id)


@assistant.post("/admin/tool-servers/<server_id>/remove")
@requires(MANAGE_ASSISTANTS)
def remove_server(actor: Actor, server_id: str) -> ResponseReturnValue:
    tool_servers.remove_server(actor, server_id)
    return redirect(url_for(".list_servers"))


def _use_of(server: catalog.Server) -> dict[str, list[str]]:
    return {
        "safe": [tool.digest for tool in server.tools if tool.digest in server.safe],
        "grants": [one.key for one in catalog.assistants().values() if server.id in one.server_ids],
    }


def _back_to(server_id: str) -> ResponseReturnValue:
    return redirect(url_for(".server", server_id=server_id))
