"""Leads the links in a zip's pages to the new pages, and to stored copies of its files."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from io import BytesIO
from pathlib import PurePosixPath
from urllib.parse import unquote

from myapp.core.actor import Actor
from myapp.core.files import store_file
from myapp.wiki.archive import notion
from myapp.wiki.archive.notation import escaped, outside_code, rewrite_links, without_titles
from myapp.wiki.archive.sources import Source
from myapp.wiki.archive.unpacking import Archive, is_markdown
from myapp.wiki.models import page_path
from myapp.wiki.operations.files import file_path
from myapp.wiki.wikilinks import WIKILINK, Wikilink, heading_slug

_replace_wikilinks = outside_code(WIKILINK.pattern + r"(?!\()")
# `#usage` is a heading of the same page, but `#help/Steps.md` is a file whose name starts so.
_ELSEWHERE = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*:|//|#(?!.*(?:%20.*/|\.md$|\.csv$))|$")
# An export of part of a wiki keeps its links to the rest, and to records.
_IN_THIS_APP = re.compile(r"/(?:wiki/(?:pag_|files/fil_)|data/)")
_PARAGRAPH_ID = re.compile(r"\^.*|[0-9a-f]{32}")
_IMAGE_SIZE = re.compile(r"\d+(x\d+)?")
# More files of one name than this are told apart only by an exact path.
_MAX_NAMESAKES = 500


class Links:
    def __init__(self, actor: Actor, archive: Archive, sources: Sequence[Source]) -> None:
        self._actor, self._archive = actor, archive
        self._pages = {
            path: page_path(source.id)
            for source in sources
            for path in (source.path, *source.twins)
        }
        self._titles = {page_path(source.id): source.file.title for source in sources}
        self._by_notion_id = {notion.title_and_id(path.stem)[1]: path for path in self._pages}
        self._by_name = defaultdict(list)
        for path in sorted(archive.files, key=lambda path: len(path.parts)):
            for name in (path.name, *[path.stem] * is_markdown(path)):
                self._by_name[name.casefold()].append(path)
        self._files: dict[PurePosixPath, str] = {}
        self._images: set[str] = set()
        # Stored with no owner, so they are cleared away if the import goes no further.
        self.file_ids: list[str] = []
        # By page id, what its links name that is not in the zip.
        self.missing: dict[str, dict[str, None]] = defaultdict(dict)

    @property
    def unused_files(self) -> list[PurePosixPath]:
        return sorted(self._archive.files.keys() - self._pages.keys() - self._files.keys())

    def rewritten(self, source: Source, content: str) -> str:
        content = rewrite_links(content, partial(self._address, source), self._images.__contains__)
        content = _replace_wikilinks(partial(self._wikilink, source), content)
        return without_titles(content, self._titles)

    def attach(self, path: PurePosixPath) -> str:
        if path not in self._files:
            data = BytesIO(self._archive.read(path))
            stored = store_file(data, path.name, uploaded_by=self._actor.user_id)
            self.file_ids.append(stored.id)
            self._files[path] = file_path(stored.id)
            self._images.update([self._files[path]] * stored.is_image)
        return self._files[path]

    def _address(self, source: Source, address: str) -> str | None:
        if notion_id := notion.linked_id(address):
            if notion_id in self._by_notion_id:
                return self._pages[self._by_notion_id[notion_id]]
        elif _ELSEWHERE.match(address) or _IN_THIS_APP.match(address):
            return None
        # Notion leaves a `#` in a name as it is.
        for name, fragment in ((address, ""), address.rpartition("#")[::2]):
            if name and (path := self._find(source, unquote(name))):
                return self._leading_to(path, unquote(fragment))
        self.missing[source.id][unquote(address)] = None
        return None

    def _wikilink(self, source: Source, found: re.Match[str]) -> str:
        link = Wikilink.read(found)
        if not link.target:
            return found[0]
        if not (path := self._find(source, link.target)):
            self.missing[source.id][link.target] = None
            return found[0].removeprefix("!")
        address = self._leading_to(path, link.heading)
        if found[0].startswith("!") and address in self._images:
            is_size = not link.label or _IMAGE_SIZE.fullmatch(link.label)
            return f"![{escaped(path.stem if is_size else link.label)}]({address})"
        return f"[{escaped(link.text)}]({address})"

    def _leading_to(self, path: PurePosixPath, fragment: str) -> str:
        if path not in self._pages:
            return self.attach(path) + (f"#{fragment}" if re.fullmatch(r"[\w=]+", fragment) else "")
        slug = "" if _PARAGRAPH_ID.fullmatch(fragment) else heading_slug(fragment)
        return self._pages[path] + (f"#{slug}" if slug else "")

    def _find(self, source: Source, name: str) -> PurePosixPath | None:
        """From the page's folder, or else as Obsidian looks: by the end of a path, in any case."""
        name = unicodedata.normalize("NFC", name)
        beside = PurePosixPath(posixpath.normpath(source.path.parent / name).lstrip("/"))
        for path in (PurePosixPath(f"{beside}.md"), beside):
            if path in self._archive.files:
                return path
        if (notion_id := notion.title_and_id(beside.stem)[1]) and notion_id in self._by_notion_id:
            return self._by_notion_id[notion_id]
        ending = "/" + name.casefold().lstrip("/")
        for path in self._by_name.get(beside.name.casefold(), [])[:_MAX_NAMESAKES]:
            if f"/{path}".casefold().endswith((ending, f"{ending}{path.suffix.casefold()}")):
                return path
        return beside if beside in self._pages else None
