"""Opens a zip from anywhere, within limits. Nothing is ever written under a name that it holds."""

import re
import shutil
import stat
import unicodedata
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import PurePosixPath
from tempfile import TemporaryFile
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from myapp.core.errors import Invalid, TooLarge, quoted

MAX_ENTRIES = 20_000

_OF_PROGRAMS = {"__MACOSX", ".obsidian", ".git"}
_EXPORT_FOLDER = re.compile(r"(?:[0-9a-f-]{36}_)?Export(?:Block)?-[0-9a-f-]{36}(?:-Part-\d+)?")
_UNSAFE = re.compile(r"^/|^[A-Za-z]:/|(?:^|/)\.\.(?:/|$)|[\x00-\x1f]")


class Zip:
    """The files of a zip, or of the zips that it wraps, as Notion wraps a large export's parts."""

    def __init__(self, stream: IO[bytes], closing: ExitStack, max_megabytes: int) -> None:
        self.files: dict[PurePosixPath, ZipInfo] = {}
        # What is in folders whose names start with a dot, but for programs' own.
        self.hidden: list[PurePosixPath] = []
        self.program_folders: set[str] = set()
        self._closing = closing
        self._max_megabytes = max_megabytes
        self._zips: dict[PurePosixPath, ZipFile] = {}
        self._entries = 0
        self._add(stream)
        if self.files and all(path.suffix.lower() == ".zip" for path in self.files):
            parts = [self.unpacked(path) for path in self.files]
            self.files.clear()
            for part in parts:
                self._add(part)

    def _add(self, stream: IO[bytes]) -> None:
        opened = self._closing.enter_context(_open_zip(stream))
        self._entries += len(opened.infolist())
        check_count(self._entries)
        for entry in opened.infolist():
            path = _safe_path(entry)
            if path.parts[1:] and _EXPORT_FOLDER.fullmatch(path.parts[0]):
                path = path.relative_to(path.parts[0])
            of_programs = _OF_PROGRAMS.intersection(path.parts)
            self.program_folders |= of_programs
            is_litter = of_programs or path.name.startswith(("._", ".DS_Store"))
            if is_litter or entry.filename.endswith(("/", "\\")):
                continue
            if any(part.startswith(".") for part in path.parts[:-1]):
                self.hidden.append(path)
            elif path in self.files:
                raise Invalid(f"The zip has two files named {quoted(path)}.")
            else:
                self.files[path], self._zips[path] = entry, opened
        if sum(entry.file_size for entry in self.files.values()) > self._max_megabytes * 2**20:
            raise TooLarge(f"A zip may unpack to at most {self._max_megabytes} MB.")

    def unpacked(self, path: PurePosixPath) -> IO[bytes]:
        """A temporary copy, which lasts while the zip is open."""
        copy = self._closing.enter_context(TemporaryFile())  # noqa: SIM115
        with self.opened(path) as stream:
            shutil.copyfileobj(stream, copy)
        copy.seek(0)
        return copy

    @contextmanager
    def opened(self, path: PurePosixPath) -> Iterator[IO[bytes]]:
        """Read it with a size: then no more is unpacked than the entry declares."""
        try:
            with self._zips[path].open(self.files[path]) as stream:
                yield stream
        except (BadZipFile, EOFError, NotImplementedError, ValueError, OSError, zlib.error):
            raise Invalid(f"{quoted(path)} is damaged. Make the zip again.") from None


@contextmanager
def open_zip(stream: IO[bytes], max_megabytes: int) -> Iterator[Zip]:
    with ExitStack() as closing:
        yield Zip(stream, closing, max_megabytes)


def check_count(count: int) -> None:
    if count > MAX_ENTRIES:
        raise TooLarge(f"A zip may hold at most {MAX_ENTRIES:,} files and folders.")


def _open_zip(stream: IO[bytes]) -> ZipFile:
    try:
        try:  # macOS writes names in UTF-8 without saying so.
            return ZipFile(stream, metadata_encoding="utf-8")
        except UnicodeDecodeError:
            return ZipFile(stream)
    except (BadZipFile, NotImplementedError, ValueError):
        raise Invalid("This is not a zip file, or it is damaged.") from None


def _safe_path(entry: ZipInfo) -> PurePosixPath:
    name = unicodedata.normalize("NFC", entry.orig_filename.replace("\\", "/"))
    if _UNSAFE.search(name) or stat.S_ISLNK(entry.external_attr >> 16):
        raise Invalid(f"The zip has an unsafe path, {quoted(name)}, which could lead outside it.")
    if entry.flag_bits & 1:
        raise Invalid("The zip has a password. Make it again without one.")
    if entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise Invalid("The zip uses an unusual compression. Make it again with the default one.")
    return PurePosixPath(name)
