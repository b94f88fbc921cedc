"""A file belongs to one record, even after Undo. So the next record that is given it gets a copy."""

import re
from collections.abc import Iterator
from dataclasses import replace

from sqlalchemy import select

from myapp.assistant.chat.toolbox import Toolbox
from myapp.assistant.models import ChatMessage
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.files import FILE_ID, StoredFile, copy_file
from myapp.core.llm.messages import ToolCall
from myapp.core.registry import registry
from myapp.data.operations.attachments import may_read_file, record_of

# A whole value in a call's arguments, which some models encode twice.
_AS_VALUE = re.compile(rf'(?<="){FILE_ID.pattern}(?=\\?")')


def given_in(conversation_id: str) -> Iterator[str]:
    """The ids of the files that came with its messages."""
    sent = select(ChatMessage.files).filter_by(conversation_id=conversation_id, role="user")
    return (file["id"] for files in db.session.scalars(sent).all() for file in files or ())


def with_copies(box: Toolbox, conversation_id: str, asked: ToolCall) -> ToolCall:
    """A write, with a copy in place of each of the conversation's files that another record has."""
    tool, named = registry().tools.get(asked.name), set(_AS_VALUE.findall(asked.arguments))
    if not (tool and tool.writes and named):
        return asked
    copies = {}
    for file_id in named.intersection(given_in(conversation_id)):
        if may_read_file(box.person, file_id):
            file = db.session.get_one(StoredFile, file_id)
            if (record := record_of(file)) and record not in asked.arguments:
                with transaction():
                    copies[file_id] = copy_file(file_id, conversation_id)
    arguments = _AS_VALUE.sub(lambda found: copies.get(found[0], found[0]), asked.arguments)
    return replace(asked, arguments=arguments)
