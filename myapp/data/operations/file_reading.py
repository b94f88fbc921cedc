"""What a file says, for an agent."""

import base64
from typing import Annotated, Literal

from pydantic import Field

from myapp.core.actor import Actor
from myapp.core.budget import text_part
from myapp.core.documents.reading import read_part
from myapp.core.errors import Invalid
from myapp.core.files import StoredFile
from myapp.core.guards import requires
from myapp.core.llm.choice import is_compact
from myapp.core.resources import Attachment, WithAttachments
from myapp.core.schemas import Input, Notice, optional
from myapp.core.web.urls import absolute_url
from myapp.data.area import data
from myapp.data.importing import typed_columns  # As a module, since it imports this package.
from myapp.data.operations.attachments import file_for_reading, record_of
from myapp.data.permissions import READ

_TEXT_BYTES, _COMPACT_TEXT_BYTES = 48_000, 4_000
# In base64 the second stays within an MCP result's 60 kB.
_PICTURE_BYTES, _MCP_PICTURE_BYTES = 300_000, 42_000


class ReadFile(Input):
    id: str
    offset: int = Field(default=0, ge=0)
    page: int | None = Field(default=None, ge=1, description="See this PDF page.")


class FileContent(WithAttachments):
    id: str
    name: str
    kind: Literal["pdf", "image", "text", "spreadsheet"]
    url: str
    # The record that it is attached to.
    record: Annotated[str | None, optional()] = None
    text: Annotated[str | None, optional()] = None
    next_offset: Annotated[int | None, optional("Pass it as offset for the rest.")] = None
    pages: Annotated[int | None, optional()] = None
    image: Annotated[str | None, optional("A JPEG, as a data URL.")] = None
    table: Annotated[str | None, optional("A spreadsheet's name and columns in SQL.")] = None
    rows: Annotated[int | None, optional()] = None
    sheets: Annotated[list[str] | None, optional()] = None
    import_url: Annotated[str | None, optional("Opens the preview of an import.")] = None
    notice: Notice = None


@data.tool("monark_read_file", label="Read a file", rest="GET /files/{id}")
@requires(READ)
def read_file(actor: Actor, args: ReadFile) -> FileContent:
    """Read an attached file: its text, its image, or a spreadsheet's SQL table."""
    return content_of(actor, file_for_reading(actor, args.id), args.offset, args.page)


def content_of(
    actor: Actor, file: StoredFile, offset: int = 0, page: int | None = None
) -> FileContent:
    """The caller has checked access."""
    url = absolute_url(f"/data/-/files/{file.id}")
    content = FileContent(
        id=file.id, name=file.name, kind="spreadsheet", url=url, record=record_of(file)
    )
    if not file.size:
        raise Invalid("The file is empty.")
    if typed_columns.is_spreadsheet(file):
        _describe_sheet(actor, file, content)
    else:
        _add_part(actor, file, content, offset, page)
    return content


def _add_part(
    actor: Actor, file: StoredFile, content: FileContent, offset: int, page: int | None
) -> None:
    room = _COMPACT_TEXT_BYTES if actor.channel == "assistant" and is_compact() else _TEXT_BYTES
    picture_bytes = _MCP_PICTURE_BYTES if actor.channel == "mcp" else _PICTURE_BYTES
    part = read_part(file, offset, offset + room + 1, page=page, picture_bytes=picture_bytes)
    content.kind, content.pages = part.kind, part.pages
    if part.text is not None:
        content.text, end = text_part(part.text, 0, room)
        content.next_offset = end and offset + end
    elif part.picture is None:
        raise Invalid.at("page", f"Its last page is {part.pages}.")
    elif actor.channel == "api":
        content.image = f"data:image/jpeg;base64,{part.picture}"
    else:
        content.attachments = [
            Attachment(content.url, "image/jpeg", base64.b64decode(part.picture))
        ]
    if part.page and page is None:
        content.notice = "It has no text, so this is a picture of page 1. Pass page for another."


def _describe_sheet(actor: Actor, file: StoredFile, content: FileContent) -> None:
    """Never its rows: a model adds them up badly, and they would fill its context."""
    content.import_url = f"{content.url}/import"
    try:
        sheet = typed_columns.read_sheet(actor, file)
    except typed_columns.NeedsImport as error:
        content.notice = f"{error.message} The user can do so at importUrl."
        return
    columns = ", ".join(f"{column.name} {column.sql_type}" for column in sheet.columns)
    content.table, content.rows = f"{file.id}({columns})", sheet.rows
    notes = ["Query it with monark_query. To import it, give the user importUrl.", *sheet.notes]
    if len(sheet.survey.sheets) > 1:
        content.sheets = sheet.survey.sheets
        notes.append(
            f'This is {sheet.survey.reading.sheet}. Another is the table "{file.id}:NAME".'
        )
    content.notice = " ".join(notes)
