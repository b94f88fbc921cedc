from tempfile import TemporaryFile

from flask import Response, flash, redirect, request, send_file, url_for
from flask.typing import ResponseReturnValue

from myapp.core.actor import Actor
from myapp.core.guards import requires
from myapp.core.web.security import accepts_uploads
from myapp.wiki.access import find_page
from myapp.wiki.archive import unpacking
from myapp.wiki.archive.exporting import file_name
from myapp.wiki.area import wiki
from myapp.wiki.forms import ImportForm
from myapp.wiki.operations import transfer
from myapp.wiki.permissions import AUTHOR, CREATE, READ


@wiki.route("/import", methods=["GET", "POST"])
@accepts_uploads(unpacking.MAX_ZIP_MEGABYTES)
@requires(READ, CREATE, AUTHOR)
def import_zip(actor: Actor) -> ResponseReturnValue:
    form, parent_id = ImportForm(), request.args.get("parent") or None
    parent = find_page(parent_id) if parent_id else None
    if form.validate_on_submit():
        with form.showing_refusals():
            done = transfer.import_pages(actor, form.file.data.stream, parent_id)
            flash(f"Imported {done.pages:,} {'page' if done.pages == 1 else 'pages'}.")
            if done.left_out:
                flash(f"Other files that no page links to were left out: {done.left_out:,}.")
            return redirect(url_for(".show", page_id=done.first_page_id))
    return form.render("wiki/import.html", parent=parent, limits=unpacking)


@wiki.get("/export")
@requires(READ)
def export_zip(actor: Actor) -> Response:
    root_id = request.args.get("page") or None
    name = file_name(find_page(root_id).title) if root_id else "Wiki"
    archive = TemporaryFile()  # noqa: SIM115 (the response closes it)
    transfer.export_pages(actor, root_id, archive)
    archive.seek(0)
    return send_file(archive, "application/zip", as_attachment=True, download_name=f"{name}.zip")
