"""Bodies and attachments in the protocol's shapes, within the size budget."""

import base64
from typing import Any

from myapp.core.budget import CUT_MARK, MAX_RESULT_BYTES, fit, text_part
from myapp.core.resources import Attachment
from myapp.core.util import codec

Block = dict[str, Any]


def text_block(text: str) -> Block:
    return {"type": "text", "text": text}


def resource_contents(attachment: Attachment, when_cut: str) -> Block:
    described, body = {"uri": attachment.uri, "mimeType": attachment.mime_type}, attachment.body
    if isinstance(body, bytes):
        return described | {"blob": base64.b64encode(body).decode()}
    if isinstance(body, str):
        text, rest = text_part(body, 0)
        if rest is not None:
            text += f"{CUT_MARK}\n\nCut at character {rest} to stay under 60 kB. {when_cut}"
        return described | {"text": text}
    return described | {"text": codec.dumps(fit(body.model_dump(), when_cut))}


def with_attachments(parts: list[str | Attachment]) -> list[Block]:
    """A block for each part. An attachment that does not fit gives way to a note that says so."""
    room = MAX_RESULT_BYTES - size([part for part in parts if isinstance(part, str)])
    blocks = []
    for part in parts:
        if isinstance(part, str):
            blocks.append(text_block(part))
            continue
        block = _attached(part)
        if size(block) > room:
            block = text_block(f"{part.uri} is left out to stay under 60 kB. Read it by itself.")
        room -= size(block)
        blocks.append(block)
    return blocks


def _attached(attachment: Attachment) -> Block:
    contents = resource_contents(attachment, "Read it by itself for more.")
    kind = attachment.mime_type.partition("/")[0]
    if kind in ("image", "audio") and "blob" in contents:
        return {"type": kind, "mimeType": attachment.mime_type, "data": contents["blob"]}
    return {"type": "resource", "resource": contents}


def size(value: object) -> int:
    return len(codec.dump_bytes(value))
