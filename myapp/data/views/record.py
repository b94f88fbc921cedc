"""One record: its form, what links to it, its history, and its files."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from myapp.accounts import directory
from myapp.accounts.models import ADMIN
from myapp.core.actor import Actor
from myapp.core.audit import previews
from myapp.core.errors import Conflict, Invalid
from myapp.core.files import MAX_ATTACHMENT_MEGABYTES, download
from myapp.core.guards import requires
from myapp.core.schemas import PageArguments
from myapp.core.web.baseline import with_changes
from myapp.core.web.forms import flashing_refusals
from myapp.core.web.responses import json_response, redirect_to_next
from myapp.core.web.security import accepts_uploads
from myapp.core.web.urls import app_path, next_path
from myapp.data.access import ModelAccess, access_record, access_to, find_model
from myapp.data.area import data
from myapp.data.forms.listing import DEFAULT_COLUMNS, Listing
from myapp.data.forms.record import NewRecordForm, RecordForm, SlugForm
from myapp.data.operations.attachments import access_file, upload_file
from myapp.data.operations.browsing import Total, relations_to
from myapp.data.operations.bulk.selected import erase_records
from myapp.data.operations.history import record_history, revert_record
from myapp.data.operations.reads import whole_records
from myapp.data.operations.rules import limit_record
from myapp.data.operations.writes import delete_record, links_notice, restore_record, update_record
from myapp.data.permissions import DELETE, READ, READ_SCHEMA, WRITE
from myapp.data.presenting import presenter_for
from myapp.data.schemas import ListRecords, RecordPage
from myapp.data.types.base import Field

LINKS_PER_PAGE = 25
MAX_TABLES = 8
HISTORY_PER_PAGE = 20


@dataclass(frozen=True)
class Backlinks:
    """The records whose `field` points at this one."""

    name: str
    field: Field
    listing: Listing
    # None if it gets only a line, which leads to its table.
    page: RecordPage | None
    total: Total


@data.route("/data/<key>/new", methods=["GET", "POST"])
@requires(READ_SCHEMA, WRITE)
def new_record_page(actor: Actor, key: str) -> ResponseReturnValue:
    access = access_to(actor, find_model(actor, key))
    access.require("write")
    form = NewRecordForm(access)
    if record := form.save():
        flash("Created.")
        if "another" in request.form or not access.may("read"):
            return redirect(request.url)
        return redirect_to_next(url_for(".record_page", key=key, record_id=record.id))
    return form.render("data/new_record.html", model=access.model, back=_back(access))


@data.route("/data/<key>/<record_id>", methods=["GET", "POST"])
@requires(READ)
def record_page(actor: Actor, key: str, record_id: str) -> ResponseReturnValue:
    access, row = access_record(actor, record_id, "read", in_trash=None)
    record, form = presenter_for(access).record(row._mapping), None
    if request.method == "POST":
        access.require("write")
    if request.method == "POST" or (row.may_write and row.deleted_at is None):
        form = RecordForm(access, access.fields, record)
        if saved := form.save():
            flash("Saved." if saved.version != row.version else "Nothing had changed.")
            return _to_record(key, record_id)
    history = record_history(
        actor, record_id, PageArguments(limit=HISTORY_PER_PAGE, cursor=request.args.get("cursor"))
    )
    changes = previews.describe(actor, [activity.entry for activity in history.rows])
    backlinks = list(_backlinks(access, row.id, record_id)) if row.deleted_at is None else []
    is_linked = any(links.total.count for links in backlinks)
    context: dict[str, Any] = {
        "access": access,
        "record": record,
        "row": row,
        "back": _back(access),
        "backlinks": backlinks,
        # Counted only where some are on the page, so that other records cost no query more.
        "links_notice": row.may_delete and is_linked and links_notice(actor, [record_id]),
        # An update with nothing to show changed only fields that the actor cannot see.
        "history": [
            (activity, change)
            for activity, change in zip(history.rows, changes, strict=True)
            if change and (change.fields or change.action != "record.updated")
        ],
        "older": history.next_cursor,
        "roles": [role for role in directory.roles().values() if role.key != ADMIN],
        "name_of": directory.name_of,
    }
    if form is not None:
        return form.render("data/record.html", **context)
    return render_template("data/record.html", form=None, **context)


@data.route("/data/<key>/<record_id>/slug", methods=["GET", "POST"])
@requires(READ, WRITE)
def slug_page(actor: Actor, key: str, record_id: str) -> ResponseReturnValue:
    access, row = access_record(actor, record_id, "read")
    form = SlugForm(slug=row.slug)
    if form.validate_on_submit():
        with form.showing_refusals():
            slug = (form.slug.data or "").strip()
            saved = update_record(actor, {"id": record_id, "slug": slug, "clearSlug": not slug})
            flash(f"The slug is {saved.slug}.")
            return _to_record(key, record_id)
    record = presenter_for(access, ()).record(row._mapping)
    return form.render("data/slug.html", model=access.model, record=record)


@data.post("/data/<key>/<record_id>/revert")
@requires(READ, WRITE)
def revert_to_version(actor: Actor, key: str, record_id: str) -> ResponseReturnValue:
    version = request.form.get("version", 0, type=int)
    with flashing_refusals():
        # Whether or not one of them differs, which is not for this actor to know.
        has_withheld = revert_record(actor, record_id, version).notice
        rest = " Personal fields, which you cannot see, were left alone." if has_withheld else ""
        flash(f"The values are as they were in version {version}.{rest}")
    return _to_record(key, record_id)


@data.post("/data/<key>/<record_id>/roles")
@requires(WRITE)
def limit_to_roles(actor: Actor, key: str, record_id: str) -> ResponseReturnValue:
    with flashing_refusals():
        stored = {"roles": (access_record(actor, record_id, "write")[1].roles or "").split()}
        ticked = request.form.getlist("roles")
        roles = with_changes(stored, {"roles": ticked})["roles"]
        if ticked and not roles:  # Which would open it to everyone.
            raise Conflict("Who can see this record was changed meanwhile, so nothing was saved.")
        limit_record(actor, record_id, roles)
        flash("Saved who can see this record.")
    return _to_record(key, record_id)


@data.post("/data/<key>/<record_id>/delete")
@requires(DELETE)
def trash_record(actor: Actor, key: str, record_id: str) -> ResponseReturnValue:
    notice = delete_record(actor, {"id": record_id}).notice or ""
    flash(f"The record is in the trash, from which it can be restored. {notice}".strip())
    return redirect_to_next(url_for(".table_page", key=key))


@data.post("/data/<key>/<record_id>/restore")
@requires(DELETE)
def restore_from_trash(actor: Actor, key: str, record_id: str) -> ResponseReturnValue:
    with flashing_refusals():
        restore_record(actor, {"id": record_id})
        flash("Restored.")
    return _to_record(key, record_id)


@data.post("/data/<key>/<record_id>/erase")
@requires(DELETE)
def erase_from_trash(actor: Actor, key: str, record_id: str) -> ResponseReturnValue:
    flash(f"Erased. {erase_records(actor, [record_id]) or ''}".strip())
    return redirect(url_for(".trash_page", key=key))


@data.post("/data/-/files")
@accepts_uploads(MAX_ATTACHMENT_MEGABYTES)
@requires(WRITE)
def upload(actor: Actor) -> ResponseReturnValue:
    if not (sent := request.files.get("file")):
        raise Invalid.at("file", "Choose a file.")
    file = upload_file(actor, sent.stream, sent.filename or "")
    return json_response({"id": file.id, "name": file.name}, 201)


@data.get("/data/-/files/<file_id>")
@requires(READ)
def download_file(actor: Actor, file_id: str) -> ResponseReturnValue:
    return download(access_file(actor, file_id))


def _backlinks(access: ModelAccess, row: int, record_id: str) -> Iterator[Backlinks]:
    """Of many relations, only the first few that have records get a table."""
    actor = access.actor
    relations = relations_to(actor, access.model, row) if actor.can(READ_SCHEMA) else []
    fields = [field for _, field, total in relations if total.count or len(relations) <= MAX_TABLES]
    for source, field, total in relations:
        name = f"links-{field.id}"
        linking = {"key": source.model.key, "filter": [{"field": field.key, "value": record_id}]}
        others = [one.key for one in source.fields if one is not field or field.multiple]
        columns = {"fields": others[:DEFAULT_COLUMNS] or ["createdAt"], "sort": "createdAt"}
        listing, page = Listing(source, ListRecords.parse(linking | columns)), None
        if field in fields[:MAX_TABLES]:
            shown = [one.key for one in listing.read_fields]
            wanted = {"fields": shown, "limit": LINKS_PER_PAGE, "cursor": request.args.get(name)}
            page = whole_records(actor, listing.state.model_copy(update=wanted | {"count": False}))
        yield Backlinks(name, field, listing, page, total)


def _back(access: ModelAccess) -> str:
    return next_path() or app_path(access.model.path)


def _to_record(key: str, record_id: str) -> ResponseReturnValue:
    return redirect_to_next(url_for(".record_page", key=key, record_id=record_id))
