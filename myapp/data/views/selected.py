"""What is done to the selected records together. Each action is one change."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from flask import (
    flash,
    get_template_attribute,
    redirect,
    render_template,
    request,
    session,
    url_for,
)
from flask.typing import ResponseReturnValue

from myapp.core.actor import Actor
from myapp.core.audit import previews
from myapp.core.audit.previews import Preview
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict, DomainError, Invalid, Outage
from myapp.core.guards import requires
from myapp.core.util.crypto import keyed_digest
from myapp.core.util.ids import new_id
from myapp.core.util.text import counted
from myapp.core.util.wording import for_people
from myapp.core.web.responses import json_response, redirect_to_next
from myapp.core.web.urls import next_path
from myapp.data.access import access_model, access_record
from myapp.data.area import data
from myapp.data.forms.listing import Listing
from myapp.data.forms.values import ValuesForm
from myapp.data.operations.bulk.merging import merge_records
from myapp.data.operations.bulk.schemas import MAX_MERGED
from myapp.data.operations.bulk.selected import (
    delete_records,
    erase_records,
    matching_ids,
    restore_records,
)
from myapp.data.operations.bulk.updating import update_selected
from myapp.data.permissions import DELETE, READ, READ_SCHEMA, WRITE
from myapp.data.presenting import presenter_for
from myapp.data.views.editing import own_field

_UNDOABLE = "undoable"


@data.route("/data/<key>/selected/change", methods=["GET", "POST"])
@requires(WRITE)
def change_selected(actor: Actor, key: str) -> ResponseReturnValue:
    """Answers a script with the inputs to show, or with `saved`."""
    access = access_model(actor, key, "write")
    field = own_field(access, request.values.get("field", ""))
    form, ids = ValuesForm([field], access.context), selected_ids()
    by_formula, formula = request.values.get("by") == "formula", request.form.get("formula", "")
    preview, refusal = None, None
    if request.method == "POST" and (by_formula or form.validate()):
        writer = replace(actor, change_id=new_id("chg"))
        values, expressions = ({}, {field.key: formula}) if by_formula else (form.values, {})
        write = partial(update_selected, writer, key, ids, values, expressions)
        try:
            if "preview" not in request.form:
                _tell_of_change(writer, field.label, write(), len(ids))
                return json_response({"saved": True})
            preview = previews.preview_operation(writer, write)
        except Outage:
            raise
        except DomainError as error:
            refusal = _cause(error)
    draw = get_template_attribute("data/selected.html", "change_inputs")
    html = draw(form, formula if by_formula else None, refusal, preview, len(ids))
    return json_response({"html": str(html)})


@data.route("/data/<key>/selected/merge", methods=["GET", "POST"])
@requires(READ, WRITE, DELETE)
def merge_selected(actor: Actor, key: str) -> ResponseReturnValue:
    access, ids = access_model(actor, key, "read"), selected_ids()
    back = next_path() or url_for(".table_page", key=key)
    if not 2 <= len(ids) <= MAX_MERGED + 1:
        flash(f"Select from 2 to {MAX_MERGED + 1} records to merge.", "danger")
        return redirect_to_next(back)
    found = [access_record(actor, one, "read") for one in ids]
    if any(theirs.model.id != access.model.id for theirs, _ in found):
        raise Invalid(f"Only records of {access.model.name} can be merged here.")
    presenter = presenter_for(access)
    records = [
        presenter.record(row._mapping) for _, row in sorted(found, key=lambda one: one[1].id)
    ]
    kept = next((one for one in records if one["id"] == request.values.get("keep")), records[0])
    arguments = {"keep": kept["id"], "merge": [one["id"] for one in records if one is not kept]}
    rehearse = partial(previews.preview, actor, merge_records, arguments)
    preview, refusal = None, None
    try:
        preview = rehearse()
        if request.method == "POST":
            writer = replace(actor, change_id=new_id("chg"))
            _if_as_shown(rehearse, partial(merge_records, writer, arguments))
            _offer_undo(writer, f"Merged {counted(len(ids), 'record')} into one.")
            return redirect_to_next(back)
    except Outage:
        raise
    except DomainError as error:
        refusal = error
    html = render_template(
        "data/merge.html",
        access=access,
        model=access.model,
        records=records,
        kept=kept,
        preview=preview,
        fingerprint=preview and _fingerprint(preview),
        refusal=refusal,
        back=back,
    )
    return html, refusal.status if refusal and request.method == "POST" else 200


@data.get("/data/<key>/selected/matching")
@requires(READ_SCHEMA, READ)
def select_matching(actor: Actor, key: str) -> ResponseReturnValue:
    """The browser holds the ids, so a record that matches only later is never changed unseen."""
    return json_response({"ids": matching_ids(actor, Listing.from_request(actor, key).state)})


@data.post("/data/<key>/selected/delete")
@requires(DELETE)
def delete_selected(actor: Actor, key: str) -> ResponseReturnValue:
    writer = replace(actor, change_id=new_id("chg"))
    delete = partial(delete_records, writer, key)
    _act_on_selected(delete, "Moved {} to the trash.", partial(_offer_undo, writer))
    return redirect_to_next(url_for(".table_page", key=key))


@data.post("/data/<key>/selected/restore")
@requires(DELETE)
def restore_selected(actor: Actor, key: str) -> ResponseReturnValue:
    _act_on_selected(partial(restore_records, actor), "Restored {}.")
    return redirect(url_for(".trash_page", key=key))


@data.post("/data/<key>/selected/erase")
@requires(DELETE)
def erase_selected(actor: Actor, key: str) -> ResponseReturnValue:
    _act_on_selected(partial(erase_records, actor), "Erased {}.")
    return redirect(url_for(".trash_page", key=key))


@data.app_template_global()
def take_undoable() -> dict[str, str] | None:
    """The change that led to this page. A passing message would be gone before it was read."""
    undoable: dict[str, str] | None = session.pop(_UNDOABLE) if _UNDOABLE in session else None
    return undoable


def selected_ids() -> list[str]:
    return list(dict.fromkeys(request.values.get("ids", "").split()))


def _act_on_selected(
    action: Callable[[list[str]], str | None], outcome: str, tell: Callable[[str], None] = flash
) -> None:
    """The action may return something more to say."""
    ids = selected_ids()
    try:
        notice = action(ids) or ""
        tell(f"{outcome.format(counted(len(ids), 'record'))} {notice}".strip())
    except DomainError as error:
        # Without the number of a batch's part, which no person sent.
        cause = " ".join(error.fields.values()) or error.message.split(": ", 1)[-1]
        flash(f"{for_people(cause)} No record was changed.", "danger")


def _offer_undo(writer: Actor, message: str) -> None:
    session[_UNDOABLE] = {"change": writer.change_id, "message": message}


def _tell_of_change(writer: Actor, label: str, changed: int, selected: int) -> None:
    if not changed:
        flash("They all had that value already.")
        return
    rest = f" {selected - changed:,} had that value already." * (changed < selected)
    _offer_undo(writer, f"{label} is set in {counted(changed, 'record')}.{rest}")


@transaction()
def _if_as_shown(rehearse: Callable[[], Preview], write: Callable[[], object]) -> None:
    if _fingerprint(rehearse()) != request.form.get("fingerprint"):
        raise Conflict(
            "These records have changed meanwhile, so nothing was merged. Check them again."
        )
    write()


def _fingerprint(preview: Preview) -> str:
    """Keyed, because it covers values that the person may not see."""
    return keyed_digest(preview.fingerprint).hex()[:32]


def _cause(error: DomainError) -> str:
    cause = error.message.removeprefix("Nothing was changed. ")
    for argument in error.fields:  # There is only the one input.
        cause = cause.replace(f"{argument}: ", "")
    return f"{for_people(cause)} No record was changed."
