"""Opens a zip from anywhere, within limits. Nothing is ever written under a name that it holds."""

import re
import stat
import unicodedata
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from myapp.core.errors import Invalid, TooLarge, quoted
from myapp.core.files import MAX_ATTACHMENT_MEGABYTES
from myapp.core.util import codec
from myapp.wiki import tree
from myapp.wiki.archive.notation import FILES_FOLDER
from myapp.wiki.schemas import MAX_PAGE_BYTES

MAX_ZIP_MEGABYTES = 100
MAX_UNPACKED_MEGABYTES = 200
MAX_TEXT_MEGABYTES = 50
MAX_ENTRIES = 20_000

_ROOM_FOR_FRONT_MATTER = 2**16
# Plain text with `~{` or `+` in it can look like these.
_MADE_OF_ASCII = ("hz", "utf-7")
_UNSAFE = re.compile(r"^/|^[A-Za-z]:/|(?:^|/)\.\.(?:/|$)|[\x00-\x1f]")


def is_markdown(path: PurePosixPath) -> bool:
    """Whether a file is a page. An attachment is not, whatever its name."""
    return path.suffix.lower() in (".md", ".markdown") and path.parts[-3:-2] != (FILES_FOLDER,)


class Archive:
    def __init__(self, opened: ZipFile) -> None:
        self._zip = opened
        check_count(len(opened.infolist()))
        self.files: dict[PurePosixPath, ZipInfo] = {}
        for entry in opened.infolist():
            path = _safe_path(entry)
            is_litter = any(part.startswith(".") or part == "__MACOSX" for part in path.parts[:-1])
            is_litter = is_litter or path.name.startswith(("._", ".DS_Store"))
            if not (is_litter or entry.filename.endswith(("/", "\\"))):
                if path in self.files:
                    raise Invalid(f"The zip has two files named {quoted(path)}.")
                self.files[path] = entry
        self._check_sizes()

    def _check_sizes(self) -> None:
        sizes = {path: entry.file_size for path, entry in self.files.items()}
        if sum(sizes.values()) > MAX_UNPACKED_MEGABYTES * 2**20:
            raise TooLarge(f"A zip may unpack to at most {MAX_UNPACKED_MEGABYTES} MB.")
        texts = {path: size for path, size in sizes.items() if is_markdown(path)}
        if sum(texts.values()) > MAX_TEXT_MEGABYTES * 2**20:
            raise TooLarge(f"A zip may unpack to at most {MAX_TEXT_MEGABYTES} MB of Markdown.")
        for path, size in texts.items():
            if size > MAX_PAGE_BYTES + _ROOM_FOR_FRONT_MATTER:
                raise TooLarge(f"{quoted(path)}: A page may hold at most 1 MB of text.")

    def read(self, path: PurePosixPath) -> bytes:
        entry = self.files[path]
        if entry.file_size > MAX_ATTACHMENT_MEGABYTES * 2**20:
            raise TooLarge(f"{quoted(path)}: A file may be at most {MAX_ATTACHMENT_MEGABYTES} MB.")
        try:
            with self._zip.open(entry) as stream:
                # With a size, no more is unpacked than the entry declares, whatever it holds.
                return stream.read(entry.file_size + 1)
        except (BadZipFile, EOFError, NotImplementedError, ValueError, OSError, zlib.error):
            raise Invalid(f"{quoted(path)} is damaged. Make the zip again.") from None

    def text(self, path: PurePosixPath) -> str:
        data = self.read(path)
        import chardet  # Large, and seldom needed.

        found = chardet.detect(data, max_bytes=len(data) + 1, exclude_encodings=_MADE_OF_ASCII)
        try:
            text = data.decode(found["encoding"] or "utf-8")
        except UnicodeDecodeError:
            raise Invalid(f"{quoted(path)} is not text. Save it as UTF-8.") from None
        codec.check_storable(text, str(path))
        return text.replace("\r\n", "\n")


def check_count(count: int) -> None:
    if count > MAX_ENTRIES:
        raise TooLarge(f"A zip may hold at most {MAX_ENTRIES:,} files and folders.")


@contextmanager
def open_archive(stream: IO[bytes]) -> Iterator[Archive]:
    try:
        try:  # macOS writes names in UTF-8 without saying so.
            opened = ZipFile(stream, metadata_encoding="utf-8")
        except UnicodeDecodeError:
            opened = ZipFile(stream)
    except (BadZipFile, NotImplementedError, ValueError):
        raise Invalid("This is not a zip file, or it is damaged.") from None
    with opened:
        yield Archive(opened)


def _safe_path(entry: ZipInfo) -> PurePosixPath:
    name = unicodedata.normalize("NFC", entry.orig_filename.replace("\\", "/"))
    if _UNSAFE.search(name) or stat.S_ISLNK(entry.external_attr >> 16):
        raise Invalid(f"The zip has an unsafe path, {quoted(name)}, which could lead outside it.")
    if entry.flag_bits & 1:
        raise Invalid("The zip has a password. Make it again without one.")
    if entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise Invalid("The zip uses an unusual compression. Make it again with the default one.")
    tree.check_depth(name.count("/"))
    return PurePosixPath(name)
