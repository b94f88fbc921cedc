from flask import render_template, request
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import generate_csrf

from myapp.accounts import directory
from myapp.core.actor import Actor
from myapp.core.errors import Invalid
from myapp.core.guards import signed_in
from myapp.core.web.responses import json_response
from myapp.inbox.operations import waiting_items
from myapp.workspace import home as listed
from myapp.workspace.area import workspace
from myapp.workspace.schemas import NAMED, Search
from myapp.workspace.search import KINDS, Found, all_sections, closest_pages, find, latest_pages

_WAITING = 5


@workspace.get("/")
@signed_in
def home(actor: Actor) -> ResponseReturnValue:
    return render_template(
        "workspace/home.html",
        recent=listed.recent(actor),
        waiting=waiting_items(actor, _WAITING),
        assigned=listed.assigned(actor),
        is_alone=len(directory.people()) == 1,
    )


@workspace.get("/session")
@signed_in
def check_session(actor: Actor) -> ResponseReturnValue:
    """Editors ask before they save. The token is new after a sign-in in another tab."""
    return json_response({"csrfToken": generate_csrf(), "userId": actor.user_id})


@workspace.get("/search")
@signed_in
def search(actor: Actor) -> ResponseReturnValue:
    """The options of the Ctrl+K dialog. Pickers use it too, for only some kinds of thing."""
    query, kinds = (
        request.args.get("q", "").strip(),
        request.args.getlist("kind") or (*KINDS, NAMED),
    )
    results: list[Found] = []
    problem = None
    if query:
        try:
            results = find(actor, Search.parse({"query": query}).query, kinds)
            if not results and "section" in kinds:  # A picker offers only what was asked for.
                results = closest_pages(actor, query)
        except Invalid as error:
            problem = error.fields["query"]
    elif "section" in kinds:
        results = list(all_sections(actor))
    else:
        results = latest_pages(actor)
    return render_template("workspace/results.html", query=query, results=results, problem=problem)
