"""Who sees a comment: whoever sees its record or page. The data and wiki areas are asked."""

from collections.abc import Collection

from sqlalchemy import ColumnElement, false, or_, select

from myapp.comments.models import Comment
from myapp.core.actor import Actor
from myapp.core.audit.subjects import Link
from myapp.core.db import db
from myapp.core.db.transactions import lock
from myapp.core.errors import NotFound, quoted
from myapp.core.guards import SomeOf
from myapp.core.registry import reachable
from myapp.data import permissions as data_permissions
from myapp.data.access import ModelAccess, access_record, access_to, readable_models
from myapp.data.record_ids import split_record_id
from myapp.data.subjects import record_links
from myapp.wiki import access as wiki_access
from myapp.wiki import permissions as wiki_permissions
from myapp.wiki.models import WikiPage
from myapp.wiki.subjects import page_links

READS_SUBJECTS = SomeOf(data_permissions.READ.permission, wiki_permissions.READ)


def subject_links(
    actor: Actor, ids: Collection[str], *, with_trash: bool = False
) -> dict[str, Link]:
    """Those of the records and pages whose comments the actor may read."""
    links: dict[str, Link] = {}
    if reachable(actor, "data"):
        links |= record_links(actor, list(ids), with_trash=with_trash)
    if reachable(actor, "wiki"):
        opens_trash = with_trash and actor.can(wiki_permissions.DELETE)
        links |= page_links(actor, list(ids), with_trash=opens_trash)
    return links


def find_subject(actor: Actor, subject_id: str, *, with_trash: bool = False) -> Link:
    if link := subject_links(actor, [subject_id], with_trash=with_trash).get(subject_id):
        return link
    raise NotFound(f"There is no record or page {quoted(subject_id)}.")


def locked_subject(actor: Actor, subject_id: str) -> Link:
    """Until the transaction ends it is neither merged nor erased, and nobody else comments on it."""
    find_subject(actor, subject_id)
    if parts := split_record_id(subject_id):
        lock(f"model:{parts[0]}", shared=True)
        access_record(actor, subject_id, "read")[0].fetch(parts[1], lock=True)
    else:
        wiki_access.lock_wiki()
    return find_subject(actor, subject_id)


def find_comment(actor: Actor, comment_id: str, *, with_trash: bool = False) -> Comment:
    comment = stored_comments([comment_id]).get(comment_id)
    if comment and subject_links(actor, [comment.subject_id], with_trash=with_trash):
        return comment
    raise NotFound(f"There is no comment {quoted(comment_id)}.")


def locked_comment(actor: Actor, comment_id: str) -> Comment:
    locked_subject(actor, find_comment(actor, comment_id).subject_id)
    return find_comment(actor, comment_id)


def stored_comments(ids: Collection[str]) -> dict[str, Comment]:
    """Whoever may see them: check their subjects before showing any."""
    named = select(Comment).where(Comment.id.in_(ids)).execution_options(populate_existing=True)
    return {comment.id: comment for comment in db.session.scalars(named)}


def visible(actor: Actor, *among: ColumnElement[bool]) -> ColumnElement[bool]:
    """On anything that the actor sees, outside the trash. It is shorter if for only some comments."""
    models = readable_models(actor) if reachable(actor, "data") else ()
    discussed = set(db.session.scalars(select(Comment.model_id).where(*among).distinct()))
    parts = [on_records(access_to(actor, model)) for model in models if model.id in discussed]
    return or_(false(), *parts, *([on_pages(actor)] if None in discussed else []))


def on_records(access: ModelAccess) -> ColumnElement[bool]:
    table = access.model.table
    record = select(table.c.id).where(table.c.id == Comment.row_number, access.visible)
    return (Comment.model_id == access.model.id) & record.exists()


def on_pages(actor: Actor) -> ColumnElement[bool]:
    if not (actor.can(wiki_permissions.READ) and reachable(actor, "wiki")):
        return false()
    page = select(WikiPage.id).where(WikiPage.id == Comment.subject_id, wiki_access.LIVE)
    return Comment.model_id.is_(None) & page.where(wiki_access.visible(actor)).exists()
