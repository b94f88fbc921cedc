"""Writes pages as files. A page with children has a folder of the same name beside its file."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import IO
from urllib.parse import quote
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from myapp.core.actor import Actor
from myapp.core.files import StoredFile
from myapp.core.util.invisible_characters import INVISIBLE
from myapp.wiki import limits, tree
from myapp.wiki.access import revision_texts
from myapp.wiki.archive.front_matter import PageFile
from myapp.wiki.archive.notation import FILES_FOLDER, rewrite_links, with_titles
from myapp.wiki.models import page_path
from myapp.wiki.operations.files import file_path, find_file

_MAX_NAME_BYTES = 100
_NOT_IN_NAMES = re.compile(rf'[<>:"/\\|?*\x00-\x1f{INVISIBLE}]')
# Each may hold 1 MB.
_PAGES_AT_ONCE = 50
# Windows keeps the first of these for devices, and the others mean something in a zip.
_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d|_files|__macosx)(\..*)?", re.IGNORECASE)


def file_name(title: str) -> str:
    """A name that every file system takes."""
    name = _NOT_IN_NAMES.sub("-", title).encode()[:_MAX_NAME_BYTES].decode(errors="ignore")
    name = name.strip(". ") or "Untitled"
    return f"_{name}_" if _RESERVED.fullmatch(name) else name


def write_archive(actor: Actor, pages: Sequence[tree.Node], target: IO[bytes]) -> None:
    """`pages` are in tree order. Links between them, and to their files, become relative."""
    names = _names(pages)
    paths = {page_path(page_id): f"{name}.md" for page_id, name in names.items()}
    titles = {page_path(page.id): page.title for page in pages}
    places: Counter[str | None] = Counter()
    private = _private(pages)
    with ZipFile(target, "w", ZIP_DEFLATED) as archive:

        def relative(folder: str, link: str) -> str | None:
            address, mark, fragment = link.partition("#")
            if address not in paths and (file := _stored_file(actor, address)):
                paths[address] = f"{FILES_FOLDER}/{file.id}/{_safe_file_name(file.name)}"
                archive.write(file.path, paths[address], ZIP_STORED)
            if address not in paths:
                return None
            path = quote(posixpath.relpath(f"/{paths[address]}", f"/{folder}"))
            return path + mark + fragment.replace(" ", "%20")

        for page, text in _with_texts(pages):
            path = paths[page_path(page.id)]
            content = rewrite_links(
                with_titles(text, titles), partial(relative, posixpath.dirname(path))
            )
            places[page.parent_id] += 1
            file = PageFile(
                page.title, page.icon, places[page.parent_id], content, page.id in private
            )
            archive.writestr(path, file.text())


def _private(pages: Sequence[tree.Node]) -> set[str]:
    """Those with a limit that closes them to some, and the first if such a limit is above it."""
    closed = limits.private_pages()
    first = pages[0].id if pages else None
    return closed | ({first} if first and tree.limited_by(first) in closed else set())


def _with_texts(pages: Sequence[tree.Node]) -> Iterator[tuple[tree.Node, str]]:
    for start in range(0, len(pages), _PAGES_AT_ONCE):
        batch = pages[start : start + _PAGES_AT_ONCE]
        texts = revision_texts([(page.id, page.version) for page in batch])
        yield from ((page, texts.get((page.id, page.version), "")) for page in batch)


def _names(pages: Sequence[tree.Node]) -> dict[str, str]:
    """Each page's path without its suffix, distinct even where letter case does not count."""
    names: dict[str, str] = {}
    taken: set[str] = set()
    tries: Counter[str] = Counter()
    for page in pages:
        name = wanted = posixpath.join(names.get(page.parent_id, ""), file_name(page.title))
        while not taken.isdisjoint(both := (name.casefold(), f"{name}.md".casefold())):
            tries[wanted.casefold()] += 1
            name = f"{wanted} ({tries[wanted.casefold()] + 1})"
        names[page.id] = name
        taken.update(both)
    return names


def _safe_file_name(name: str) -> str:
    stem, suffix = posixpath.splitext(name)
    return file_name(stem) + _NOT_IN_NAMES.sub("-", suffix[:20])


def _stored_file(actor: Actor, address: str) -> StoredFile | None:
    if not address.startswith(file_path("")):
        return None
    file = find_file(actor, address.removeprefix(file_path("")))
    return file if file and file.path.exists() else None
