"""A zip of pages and their files, within the wiki's limits."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import IO

from myapp.core.errors import Invalid, TooLarge, quoted
from myapp.core.files import MAX_ATTACHMENT_MEGABYTES
from myapp.core.util import codec
from myapp.core.util.text import encoding_of
from myapp.core.util.zips import Zip, open_zip
from myapp.wiki import tree
from myapp.wiki.archive.notation import FILES_FOLDER
from myapp.wiki.schemas import MAX_PAGE_BYTES

MAX_ZIP_MEGABYTES = 100
MAX_UNPACKED_MEGABYTES = 200
MAX_TEXT_MEGABYTES = 50

_ROOM_FOR_FRONT_MATTER = 2**16


def is_markdown(path: PurePosixPath) -> bool:
    """Whether a file is a page. An attachment is not, whatever its name."""
    return path.suffix.lower() in (".md", ".markdown") and path.parts[-3:-2] != (FILES_FOLDER,)


class Archive:
    def __init__(self, zipped: Zip) -> None:
        self._zip = zipped
        self.files, self.hidden = zipped.files, zipped.hidden
        self.guessed_encodings: dict[PurePosixPath, str] = {}
        self.is_vault = ".obsidian" in zipped.program_folders
        tree.check_depth(max((len(path.parts) - 1 for path in self.files), default=0))
        texts = {path: entry.file_size for path, entry in self.files.items() if is_markdown(path)}
        if sum(texts.values()) > MAX_TEXT_MEGABYTES * 2**20:
            raise TooLarge(f"A zip may unpack to at most {MAX_TEXT_MEGABYTES} MB of Markdown.")
        for path, size in texts.items():
            if size > MAX_PAGE_BYTES + _ROOM_FOR_FRONT_MATTER:
                raise TooLarge(f"{quoted(path)}: A page may hold at most 1 MB of text.")

    def read(self, path: PurePosixPath) -> bytes:
        size = self.files[path].file_size
        if size > MAX_ATTACHMENT_MEGABYTES * 2**20:
            raise TooLarge(f"{quoted(path)}: A file may be at most {MAX_ATTACHMENT_MEGABYTES} MB.")
        with self._zip.opened(path) as stream:
            return stream.read(size + 1)

    def text(self, path: PurePosixPath) -> str:
        data = self.read(path)
        encoding = (encoding_of(data) or "utf-8").lower()
        if not encoding.startswith(("utf", "ascii")):
            self.guessed_encodings[path] = encoding
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            raise Invalid(f"{quoted(path)} is not text. Save it as UTF-8.") from None
        codec.check_storable(text, str(path))
        return text.replace("\r\n", "\n")


@contextmanager
def open_archive(stream: IO[bytes]) -> Iterator[Archive]:
    with open_zip(stream, MAX_UNPACKED_MEGABYTES) as zipped:
        yield Archive(zipped)
