"""A part of a stored file, from a child process."""

import json
import threading
from dataclasses import dataclass
from typing import Any, Literal

from myapp.core.db.request_lock import release_request_lock
from myapp.core.db.transactions import in_transaction, release_connection
from myapp.core.documents.readers import run_reader
from myapp.core.errors import Invalid, RateLimited, TooLarge, Unavailable
from myapp.core.files import StoredFile
from myapp.core.util import codec

MAX_SECONDS = 20
MAX_MEMORY_MEGABYTES = 1024
REFUSALS = {
    "damaged": "is damaged, or is not what its name says. Save it again, and send the new copy.",
    "locked": "is locked with a password. Save a copy without one.",
    "unknown": "is not a PDF, an image, a spreadsheet or a text file. Save it as a PDF.",
    "too_large": (
        f"takes more than {MAX_SECONDS} seconds, {MAX_MEMORY_MEGABYTES:,} MB of memory or "
        "64 million pixels to open. Send a smaller copy, or fewer pages."
    ),
}
_FAILED = "The program that reads files failed. The server's log says why."

# For each web process or worker.
_places = threading.Semaphore(2)


@dataclass(frozen=True)
class Part:
    kind: Literal["pdf", "image", "text"]
    text: str | None = None
    # A JPEG, in base64.
    picture: str | None = None
    # Of a PDF: how many it has, and which the picture shows.
    pages: int | None = None
    page: int | None = None


def read_part(
    file: StoredFile, start: int, end: int, *, page: int | None, picture_bytes: int
) -> Part:
    """Its text between two positions, or a picture: the image, the page, or the first of a scan."""
    asked = {
        "start": start,
        "end": end,
        "page": page,
        "picture_bytes": picture_bytes,
        "is_named_as_binary": file.is_image or file.name.lower().endswith(".pdf"),
    }
    answer = ask_child("myapp.core.documents.child", file, asked)
    if reason := answer.get("refused"):
        kind = TooLarge if reason == "too_large" else Invalid
        raise kind(f"This file {REFUSALS[reason]}")
    return Part(**codec.storable(answer))


def ask_child(module: str, file: StoredFile, asked: dict[str, Any]) -> dict[str, Any]:
    """The JSON that a module's `answer` gives for the file. Past its limits, that is a refusal."""
    path = file.existing_path()
    limits = {"seconds": MAX_SECONDS, "memory": MAX_MEMORY_MEGABYTES * 2**20}
    release_request_lock()
    if not in_transaction():
        release_connection()
    if not _places.acquire(timeout=5):
        raise RateLimited("Other files are being read. Try again in a moment.", retry_after=5)
    try:
        with path.open("rb") as content:
            status, printed = run_reader(module, content, asked | limits, MAX_SECONDS)
    except TimeoutError:
        return {"refused": "too_large"}
    except ConnectionError:
        raise Unavailable(_FAILED) from None
    finally:
        _places.release()
    if status < 0:  # A library aborts when it is refused memory.
        return {"refused": "too_large"}
    if status:
        raise Unavailable(_FAILED)
    answer: dict[str, Any] = json.loads(printed)
    return answer
