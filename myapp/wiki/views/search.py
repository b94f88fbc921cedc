"""Searching, and the admin's page for it."""

from flask import Response, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from myapp.accounts.permissions import MANAGE_ORGANIZATION
from myapp.core.actor import Actor
from myapp.core.errors import Invalid
from myapp.core.guards import requires
from myapp.core.web.responses import json_response
from myapp.wiki.area import wiki
from myapp.wiki.forms import SearchSettingsForm
from myapp.wiki.operations.reads import recent_pages
from myapp.wiki.operations.search_settings import change_search
from myapp.wiki.permissions import READ
from myapp.wiki.schemas import SearchPages, SearchSettings
from myapp.wiki.search import embedding
from myapp.wiki.search.finding import Results, ask, find_pages
from myapp.wiki.search.settings import DEFAULT_LOCAL_MODEL, LANGUAGE, LOCAL, MODEL, PROBLEM

_SUGGESTIONS = 20


@wiki.get("/search")
@requires(READ)
def search(actor: Actor) -> ResponseReturnValue:
    query, results, problem = request.args.get("q", ""), Results(), None
    try:
        args = SearchPages.parse({"query": query})
        results = ask(actor, args.query, args.limit)
    except Invalid as error:
        problem = error.fields["query"]
    page = render_template("wiki/search.html", query=query, results=results, problem=problem)
    return page, 400 if problem else 200


@wiki.get("/suggestions")
@requires(READ)
def suggestions(actor: Actor) -> Response:
    """For a picker: the pages with the typed words, or the latest while nothing is typed."""
    words, limit = request.args.get("search", "").strip(), _SUGGESTIONS + 1
    pages = find_pages(actor, words, limit) if words else recent_pages(actor, limit)
    items = [{"id": page.id, "title": page.title} for page in pages]
    return json_response({"items": items[:_SUGGESTIONS], "more": len(items) > _SUGGESTIONS})


@wiki.route("/search/settings", methods=["GET", "POST"])
@requires(MANAGE_ORGANIZATION)
def search_settings(actor: Actor) -> ResponseReturnValue:
    source, _, name = MODEL.get().partition(":")
    form = SearchSettingsForm(
        language=LANGUAGE.get(),
        source=source or "off",
        local_model=name if source == LOCAL else DEFAULT_LOCAL_MODEL,
        provider_model=name if source == "openai" else "",
    )
    if form.validate_on_submit():
        with form.showing_refusals():
            change_search(
                actor, SearchSettings.parse({key: value or "" for key, value in form.data.items()})
            )
            flash("Saved.")
            return redirect(url_for(".search_settings"))
    waiting = embedding.count_waiting() if source and actor.is_admin else None
    return form.render("wiki/search_settings.html", waiting=waiting, problem=PROBLEM.get())
