from flask import Response, request

from myapp.core.actor import Actor
from myapp.core.guards import requires
from myapp.core.util.spreadsheets import download_response
from myapp.data import catalog
from myapp.data.area import data
from myapp.data.exporting.operations import ExportRecords, export_records
from myapp.data.permissions import READ, READ_SCHEMA

_ARGUMENTS = ("search", "filter", "match", "sort", "fields", "ids", "versions")


@data.get("/data/<key>/export.<any(csv, xlsx, json):format>")
@requires(READ_SCHEMA, READ)
def export_file(actor: Actor, key: str, format: str) -> Response:
    given = {name: request.args[name] for name in _ARGUMENTS if name in request.args}
    if "fields" in given:
        given["fields"] = ",".join(request.args.getlist("fields"))
    chunks = export_records(actor, ExportRecords.parse(given | {"key": key, "format": format}))
    return download_response(f"{catalog.model_by_key(key).key}.{format}", chunks)
