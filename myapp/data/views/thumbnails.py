"""Small pictures of the images in records, for those who may download them."""

from flask.typing import ResponseReturnValue

from myapp.core.actor import Actor
from myapp.core.files import send_thumbnail
from myapp.core.guards import requires
from myapp.data.area import data
from myapp.data.operations.attachments import access_file
from myapp.data.permissions import READ


@data.get("/data/-/files/<file_id>/thumbnail")
@requires(READ)
def file_thumbnail(actor: Actor, file_id: str) -> ResponseReturnValue:
    return send_thumbnail(access_file(actor, file_id))
