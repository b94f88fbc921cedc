"""Bytes as text."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import BinaryIO

from myapp.core.errors import Invalid, quoted
from myapp.core.util.text import encoding_of

_SAMPLE_BYTES = 2**17
# Around what was copied from a chat or from Markdown, which is never long.
_CODE_FENCE = re.compile(r"\s*(```|~~~)[`~]* ?\w* *(?=[\r\n])")
_MAX_FENCED_BYTES = 2**24


class TextFile:
    def __init__(self, file: BinaryIO, encoding: str | None) -> None:
        self.file = file
        self.size = os.fstat(file.fileno()).st_size
        self.encoding = encoding or _detect(file)
        if self.size < _MAX_FENCED_BYTES and (fence := _CODE_FENCE.match(self.start())):
            self._leave_out(fence)

    def _leave_out(self, fence: re.Match[str]) -> None:
        """Its lines stay, as empty ones, so that rows keep their numbers."""
        with self.opened() as text:
            rest = text.read()[fence.end() :]
        closing = re.compile(rf"(?<=[\r\n]){fence[1]}+ *(?=[\r\n]|\Z)")
        if found := list(closing.finditer(rest)):
            rest = rest[: found[-1].start()] + rest[found[-1].end() :]
        content = rest.encode(self.encoding)
        self.file, self.size = io.BytesIO(content), len(content)

    @contextmanager
    def opened(self) -> Iterator[io.TextIOWrapper]:
        """The text from its start, past any byte order mark."""
        self.file.seek(0)
        try:
            text = io.TextIOWrapper(self.file, self.encoding, newline="")
        except LookupError:
            problem = f"{quoted(self.encoding)} is not an encoding. Try utf-8 or windows-1252."
            raise Invalid.at("encoding", problem) from None
        try:
            if text.read(1) != "\ufeff":
                text.seek(0)
            yield text
        except UnicodeError:
            problem = f"Some of the file is not {self.encoding} text. Name its encoding."
            raise Invalid.at("encoding", problem) from None
        finally:
            if not self.file.closed:
                text.detach()

    def start(self) -> str:
        with self.opened() as text:
            return text.read(_SAMPLE_BYTES)


def _detect(file: BinaryIO) -> str:
    file.seek(0)
    # ASCII reads the same in nearly every encoding, so the sample is where it first ends.
    blocks = iter(partial(file.read, _SAMPLE_BYTES), b"")
    sample = next((block for block in blocks if b"\0" in block or not block.isascii()), b"")
    encoding = encoding_of(sample + file.read(1024))
    if encoding is None:
        raise Invalid("This is not a CSV file, a workbook or JSON.")
    return encoding.lower()
