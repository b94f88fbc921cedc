from datetime import datetime
from typing import Annotated

from pydantic import AfterValidator, Field, StringConstraints

from myapp.core.schemas import Input, Limit, Notice, Output, ResumablePage, optional

MAX_LENGTH = 20_000
MAX_REPLIES = 200
MAX_FILES = 10

Id = Annotated[str, StringConstraints(strip_whitespace=True)]
Text = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_LENGTH),
    AfterValidator(lambda text: text.replace("\r\n", "\n")),
]


class ListComments(Input):
    id: Id
    limit: Limit = 25
    cursor: str | None = None


class AddComment(Input):
    id: Id
    text: Text
    reply_to: Id = Field(default="", description="A comment's id.")


class EditComment(Input):
    text: Text


class Subject(Output):
    id: str
    title: str
    url: str


class Attachment(Output):
    id: str
    name: str


class CommentInfo(Output):
    id: str
    # The first comment of its thread.
    reply_to: Annotated[str | None, optional()] = None
    author: str
    author_id: str | None
    agent: Annotated[str | None, optional("The agent that wrote it for its author.")] = None
    text: str
    files: list[Attachment]
    resolved: bool
    created_at: datetime
    edited_at: Annotated[datetime | None, optional()] = None
    url: str


class AddedComment(CommentInfo):
    subject: Subject
    notice: Notice = None


class CommentPage(ResumablePage):
    subject: Subject
    items: list[CommentInfo]
    next_cursor: str | None = None
    total: int
    notice: Notice = None
