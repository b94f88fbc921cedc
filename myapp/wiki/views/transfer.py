from tempfile import TemporaryFile

from flask import Response, flash, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue

from myapp.core.actor import Actor
from myapp.core.guards import requires
from myapp.core.util.text import counted
from myapp.core.util.zips import MAX_ENTRIES
from myapp.core.web.responses import json_response
from myapp.core.web.security import accepts_uploads
from myapp.data.importing.progress import read_progress
from myapp.wiki.access import find_page
from myapp.wiki.archive import unpacking
from myapp.wiki.archive.exporting import file_name
from myapp.wiki.area import wiki
from myapp.wiki.forms import ImportForm
from myapp.wiki.operations import transfer
from myapp.wiki.permissions import AUTHOR, CREATE, READ
from myapp.wiki.subjects import page_links

_REMARKS = (
    "missing_links",
    "unused_files",
    "hidden_files",
    "without_table",
    "not_unicode",
    "private",
)


@wiki.route("/import", methods=["GET", "POST"])
@accepts_uploads(unpacking.MAX_ZIP_MEGABYTES)
@requires(READ, CREATE, AUTHOR)
def import_zip(actor: Actor) -> ResponseReturnValue:
    form, parent_id = ImportForm(), request.args.get("parent") or None
    parent = find_page(actor, parent_id, to_edit=True) if parent_id else None
    if form.validate_on_submit():
        with form.showing_refusals():
            job_id = transfer.start_import(actor, form.file.data.stream, parent_id)
            return redirect(url_for(".importing", job_id=job_id))
    return form.render("wiki/import.html", parent=parent, limits=unpacking, max_files=MAX_ENTRIES)


@wiki.get("/import/<job_id>")
@requires(READ, CREATE, AUTHOR)
def importing(actor: Actor, job_id: str) -> ResponseReturnValue:
    job = transfer.import_job(actor, job_id)
    if job.status == "failed":
        flash(f"Nothing was imported. {job.error}", "danger")
        return redirect(url_for(".import_zip", parent=job.payload["parent"]))
    if (done := job.result) is None:
        return render_template("wiki/importing.html", job=job)
    # An import by an earlier version has only `first_page` and `pages`.
    files = f" and {counted(done['files'], 'file')}" if done.get("files") else ""
    summary = f"Imported {counted(done['pages'], 'page')}{files}."
    if not any(map(done.get, _REMARKS)):
        flash(summary)
        return redirect(url_for(".show", page_id=done["first_page"]))
    named = [page_id for page_id, _ in done["missing_links"]] + done["without_table"]
    named += done.get("private", ())
    pages = page_links(actor, named)
    return render_template("wiki/import_report.html", report=done, summary=summary, pages=pages)


@wiki.get("/import/<job_id>/progress")
@requires(READ, CREATE, AUTHOR)
def import_progress(actor: Actor, job_id: str) -> Response:
    job = transfer.import_job(actor, job_id)
    stage = "Waiting" if job.status == "pending" else "Pages"
    working = job.status in ("pending", "running")
    return json_response({"working": working, "stage": stage, "percent": read_progress(job.id)[1]})


@wiki.get("/export")
@requires(READ)
def export_zip(actor: Actor) -> Response:
    root_id = request.args.get("page") or None
    name = file_name(find_page(actor, root_id).title) if root_id else "Wiki"
    archive = TemporaryFile()  # noqa: SIM115 (the response closes it)
    transfer.export_pages(actor, root_id, archive)
    archive.seek(0)
    return send_file(archive, "application/zip", as_attachment=True, download_name=f"{name}.zip")
