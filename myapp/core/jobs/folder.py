"""The embedded broker: a Kombu transport that keeps each message as a file in one folder.

Kombu's own file transport lets a worker read a message that is still being written, and the worker
then stops. Here a message appears whole, by a rename.
"""

import json
import uuid
from contextlib import suppress
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.transport import virtual

# Every message says the same, so with no worker running the folder need not fill up.
MAX_UNREAD = 16


class Channel(virtual.Channel):
    # A worker that stops need not hand its messages back, since the others look by themselves.
    do_restore = False

    @property
    def _folder(self) -> Path:
        return Path(self.connection.client.transport_options["folder"])

    def _unread(self, queue: str) -> list[Path]:
        return list(self._folder.glob(f"*.{queue}"))

    def _put(self, queue: str, message: object, **_options: object) -> None:
        if self._size(queue) < MAX_UNREAD:
            self._folder.mkdir(parents=True, exist_ok=True)
            draft = self._folder / f"{uuid.uuid4().hex}.draft"
            draft.write_text(json.dumps(message))
            draft.rename(draft.with_suffix(f".{queue}"))

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        for path in self._unread(queue):
            # Another worker may take it first, and a power cut may have left it empty.
            with suppress(FileNotFoundError, ValueError):
                content = path.read_bytes()
                path.unlink()
                return json.loads(content)
        raise Empty

    def _size(self, queue: str) -> int:
        return len(self._unread(queue))

    def _purge(self, queue: str) -> int:
        unread = self._unread(queue)
        for path in unread:
            path.unlink(missing_ok=True)
        return len(unread)


class Transport(virtual.Transport):
    Channel = Channel
    driver_type = driver_name = "folder"
    polling_interval = 0.025
