"""Turns a zip's files into pages, ready to be added."""

import csv
import posixpath
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from myapp.core.actor import Actor
from myapp.core.errors import Invalid, TooLarge, quoted
from myapp.wiki.archive import notion
from myapp.wiki.archive.linking import Links
from myapp.wiki.archive.notation import escaped
from myapp.wiki.archive.sources import Source, read_sources
from myapp.wiki.archive.unpacking import Archive
from myapp.wiki.schemas import MAX_PAGE_BYTES, Draft
from myapp.wiki.store import NewPage

# Of each kind. The rest are counted.
_MAX_REPORTED = 20_000


class Import:
    def __init__(self, actor: Actor, archive: Archive) -> None:
        self._archive = archive
        # Each with its parent's id: parents before their children, and siblings in order.
        self._sources: list[tuple[Source, str | None]] = []
        self.height = 0
        level = [(source, None) for source in read_sources(archive).children] + self._sources
        while level:
            self._sources += level
            self.height += 1
            level = [(child, source.id) for source, _ in level for child in source.children]
        self._links = Links(actor, archive, [source for source, _ in self._sources])
        self._without_table: list[str] = []

    @property
    def page_count(self) -> int:
        return len(self._sources)

    @property
    def file_ids(self) -> list[str]:
        return self._links.file_ids

    @property
    def private_ids(self) -> list[str]:
        return [source.id for source, _ in self._sources if source.file.private]

    def pages(self) -> Iterator[NewPage]:
        for source, parent_id in self._sources:
            try:
                if notion.is_database(source.path):
                    yield self._database_page(source, parent_id)
                else:
                    content = notion.with_callouts(source.file.content)
                    yield _page(source, parent_id, self._links.rewritten(source, content))
            except (Invalid, TooLarge) as error:
                raise type(error)(f"{quoted(source.path)}: {error.message}") from None

    def report(self) -> dict[str, Any]:
        """What came through and what did not, once all of `pages` have been taken."""
        missing, guessed = self._links.missing, self._archive.guessed_encodings
        links = [[page_id, name[:300]] for page_id in missing for name in missing[page_id]]
        return {
            "first_page": self._sources[0][0].id,
            "pages": self.page_count,
            "files": len(self.file_ids),
            "missing_links": links[:_MAX_REPORTED],
            "missing_link_count": len(links),
            "unused_files": list(map(str, self._links.unused_files)),
            "hidden_files": list(map(str, self._archive.hidden)),
            "not_unicode": [f"{path}, read as {name}" for path, name in guessed.items()],
            "private": self.private_ids,
            "without_table": self._without_table,
        }

    def _database_page(self, source: Source, parent_id: str | None) -> NewPage:
        """The file comes along too, as it can be imported as a model."""
        name = escaped(f"{source.file.title}.csv")
        download = f"[{name}]({self._links.attach(source.path)})\n"
        pages = defaultdict(list)
        for row in source.children:
            pages[row.file.title].append(posixpath.relpath(row.path, source.path.parent))
        try:
            if self._archive.files[source.path].file_size <= MAX_PAGE_BYTES:
                table = notion.database_table(self._archive.text(source.path), pages)
                content = f"{self._links.rewritten(source, table)}\n{download}"
                return _page(source, parent_id, content)
        except (TooLarge, csv.Error):
            self._links.missing.pop(source.id, None)
        self._without_table.append(source.id)
        return _page(source, parent_id, download)


def _page(source: Source, parent_id: str | None, content: str) -> NewPage:
    draft = Draft.parse({"title": source.file.title, "icon": source.file.icon, "content": content})
    return NewPage(source.id, parent_id, draft)
