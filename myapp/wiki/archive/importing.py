"""Turns a zip's files into pages, ready to be added."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from io import BytesIO
from pathlib import PurePosixPath
from urllib.parse import unquote

from myapp.core.actor import Actor
from myapp.core.errors import Invalid, TooLarge, quoted
from myapp.core.files import store_file
from myapp.wiki import tree
from myapp.wiki.archive.notation import PageFile, read_page_file, rewrite_links
from myapp.wiki.archive.unpacking import Archive, check_count, is_markdown
from myapp.wiki.models import page_path
from myapp.wiki.operations.files import file_path
from myapp.wiki.schemas import Draft
from myapp.wiki.store import NewPage, new_page_id

_TOP = PurePosixPath()


@dataclass
class _Source:
    """A file, or a folder that has no file of its own."""

    path: PurePosixPath
    file: PageFile
    id: str = field(default_factory=new_page_id)

    def sort_key(self) -> tuple[float, str]:
        """By `order`, then by name, with 2 before 10."""
        name = re.sub("[0-9]+", lambda digits: digits[0].zfill(12), self.path.name.casefold())
        return float("inf") if self.file.order is None else self.file.order, name


class Import:
    def __init__(self, actor: Actor, archive: Archive) -> None:
        self._actor, self._archive = actor, archive
        # By the folder that holds, or would hold, the page's children.
        self._sources = _sources(archive)
        self._addresses = {source.path: page_path(source.id) for source in self._sources.values()}
        # Stored with no owner, so they are cleared away if the import goes no further.
        self.file_ids: list[str] = []

    @property
    def page_count(self) -> int:
        return len(self._sources)

    @property
    def height(self) -> int:
        return max(len(folder.parts) for folder in self._sources)

    @property
    def left_out(self) -> int:
        return len(self._archive.files.keys() - self._addresses.keys())

    def pages(self, parent_id: str | None) -> Iterator[NewPage]:
        """Parents before their children, and siblings in order."""
        children: dict[PurePosixPath, list[PurePosixPath]] = defaultdict(list)
        for folder in sorted(self._sources, key=lambda folder: self._sources[folder].sort_key()):
            children[folder.parent].append(folder)
        waiting = list(children[_TOP])
        for folder in waiting:
            waiting += children[folder]
            above = self._sources.get(folder.parent)
            yield self._page(self._sources[folder], above.id if above else parent_id)

    def _page(self, source: _Source, parent_id: str | None) -> NewPage:
        file = source.file
        content = rewrite_links(file.content, partial(self._new_address, source.path.parent))
        try:
            draft = Draft.parse({"title": file.title, "icon": file.icon, "content": content})
            return NewPage(source.id, parent_id, draft)
        except (Invalid, TooLarge) as error:
            raise type(error)(f"{quoted(source.path)}: {error.message}") from None

    def _new_address(self, folder: PurePosixPath, address: str) -> str | None:
        relative = unicodedata.normalize("NFC", unquote(address))
        path = PurePosixPath(posixpath.normpath(folder / relative).lstrip("/"))
        if path not in self._addresses and path in self._archive.files:
            data = BytesIO(self._archive.read(path))
            self.file_ids.append(store_file(data, path.name, uploaded_by=self._actor.user_id).id)
            self._addresses[path] = file_path(self.file_ids[-1])
        return self._addresses.get(path)


def _sources(archive: Archive) -> dict[PurePosixPath, _Source]:
    """A folder's page is the file beside it of the same name, or else its index or README."""
    paths = sorted(filter(is_markdown, archive.files), key=lambda path: len(path.parts))
    if not paths:
        raise Invalid("The zip has no Markdown files. Their names must end in .md.")
    tree.check_depth(len(paths[-1].parts))
    sources: dict[PurePosixPath, _Source] = {}
    for path in paths:
        places = [path.with_suffix(""), path] if path.stem.strip(".") else [path]
        if path.stem.lower() in ("index", "readme"):
            places.insert(0, path.parent)
        free = (place for place in places if place != _TOP and place not in sources)
        folder = next(free, path.with_name(new_page_id()))
        name = folder.name if folder == path.parent else path.stem
        sources[folder] = _Source(path, read_page_file(archive.text(path), name))
    for folder in list(sources):
        while (folder := folder.parent) != _TOP and folder not in sources:
            sources[folder] = _Source(folder, read_page_file("", folder.name))
            check_count(len(sources))
    return sources
