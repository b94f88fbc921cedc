"""Pages as MCP resources, and a prompt for answering from them."""

from pydantic import Field
from sqlalchemy import select

from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.guards import requires
from myapp.core.schemas import Input
from myapp.core.web.urls import absolute_url
from myapp.wiki.access import LIVE, find_page, revision_of, visible
from myapp.wiki.area import wiki
from myapp.wiki.models import WikiPage
from myapp.wiki.permissions import READ
from myapp.wiki.schemas import PageId


class Question(Input):
    question: str = Field(max_length=2000, description="What you want to know.")


def _titles(actor: Actor) -> dict[str, str]:
    return dict(
        db.session.connection()
        .execute(select(WikiPage.id, WikiPage.title).where(LIVE, visible(actor)))
        .all()
    )


@wiki.resource(
    "monark://wiki/{id}",
    label="Wiki page",
    mime_type="text/markdown",
    choices={"id": _titles},
    when_cut="wiki_get_page reads on from any offset.",
)
@requires(READ)
def page_as_markdown(actor: Actor, args: PageId) -> str:
    """A wiki page, as Markdown."""
    page = find_page(actor, args.id)
    # The title comes last, so that an offset into this text is one into the page's content.
    return f"{revision_of(page).content}\n\n---\n{page.title}: {absolute_url(page.path)}"


@wiki.prompt("ask_the_wiki", label="Ask the wiki")
@requires(READ)
def ask_the_wiki(actor: Actor, args: Question) -> list[str]:
    """Answer a question from the team's own pages, with links."""
    return [
        "Answer the question in my next message from our wiki. Call wiki_search with it and a few other "
        "wordings, and read the best pages with wiki_get_page. Link the page that each statement "
        "comes from. If pages disagree, say which is newer. If the wiki does not say, tell me so "
        "instead of answering from general knowledge.",
        args.question,
    ]
