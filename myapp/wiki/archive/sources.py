"""Which of a zip's files become pages, under which titles, and in what tree."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from myapp.core.errors import Invalid
from myapp.core.util.zips import check_count
from myapp.wiki import tree
from myapp.wiki.archive import notion
from myapp.wiki.archive.front_matter import PageFile, opening_heading, read_page_file
from myapp.wiki.archive.unpacking import Archive, is_markdown
from myapp.wiki.store import new_page_id

TOP = PurePosixPath()


@dataclass(eq=False)
class Source:
    """A Markdown file, a database, or a folder that has no file of its own."""

    path: PurePosixPath
    file: PageFile
    id: str = field(default_factory=new_page_id)
    children: list["Source"] = field(default_factory=list)
    # Other files that stand for the same page.
    twins: list[PurePosixPath] = field(default_factory=list)


def read_sources(archive: Archive) -> Source:
    """The top, which is no page, with all pages under it."""
    texts = {path: archive.text(path) for path in archive.files if is_markdown(path)}
    sources = _databases(archive)
    if not (texts or sources):
        raise Invalid("The zip has no Markdown files. Their names must end in .md.")
    for path, title in _titles(texts, archive.is_vault).items():
        sources.append(Source(path, read_page_file(texts.pop(path), title)))
    sources.sort(key=lambda source: len(source.path.parts))
    tree.check_depth(len(sources[-1].path.parts))
    by_folder = _by_folder(sources)
    for folder, source in by_folder.items():
        if folder != TOP:
            by_folder[folder.parent].children.append(source)
    for source in by_folder.values():
        _sort_children(source)
    return by_folder[TOP]


def _databases(archive: Archive) -> list[Source]:
    """Beside a view's file, `_all` has every row and column."""
    by_id = defaultdict(list)
    for path in filter(notion.is_database, archive.files):
        by_id[notion.title_and_id(path.stem)].append(path)
    found = []
    for (title, _), paths in by_id.items():
        whole, *views = sorted(paths, key=lambda path: not path.stem.endswith("_all"))
        found.append(Source(whole, read_page_file("", title), twins=views))
    return found


def _titles(texts: dict[PurePosixPath, str], is_vault: bool) -> dict[PurePosixPath, str]:
    """Notion puts the whole title in the first heading, and Obsidian in the file's name."""
    headings = {path: opening_heading(text) for path, text in texts.items()}
    uses = Counter(headings.values())
    titles = {}
    for path, heading in headings.items():
        name, notion_id = notion.title_and_id(path.stem)
        is_lone = ("\n" + texts[path]).count("\n# ") == 1 and uses[heading] == 1
        if _is_index(path) and path.parent != TOP:
            name = path.parent.name
        elif is_vault:
            is_lone = False
        titles[path] = heading if heading and (notion_id or is_lone) else name
    return titles


def _is_index(path: PurePosixPath) -> bool:
    return path.stem.lower() in ("index", "readme")


def _by_folder(sources: list[Source]) -> dict[PurePosixPath, Source]:
    """By the folder that holds, or would hold, the page's children.

    A folder's page is the file beside it of the same name, or else its index or README.
    """
    folders = set[PurePosixPath]()
    for source in sources:
        folder = source.path.parent
        while folder not in folders:
            folders.add(folder)
            folder = folder.parent
    check_count(len(folders))
    by_folder = {TOP: Source(TOP, PageFile(""))}
    for source in sources:
        path = source.path
        names = notion.folder_names(path.stem) if path.stem.strip(".") else []
        places = [place for name in names if (place := path.parent / name) in folders]
        places = [path.parent, *places] if _is_index(path) else places
        free = (place for place in places if place not in by_folder)
        by_folder[next(free, path.with_name(source.id))] = source
    for folder in folders - by_folder.keys():
        title = notion.title_and_id(folder.name)[0]
        by_folder[folder] = Source(folder, read_page_file("", title))
    check_count(len(by_folder) - 1)
    return by_folder


def _sort_children(parent: Source) -> None:
    """By `order`, then as Notion's parent page lists them, then by name, with 2 before 10."""
    listed = dict.fromkeys(re.findall(r"[0-9a-f]{32}(?=\.md|\.csv)", parent.file.content))
    places: dict[str | None, int] = {name: place for place, name in enumerate(listed)}

    def key(source: Source) -> tuple[float, int, str]:
        name = source.path.name.casefold()
        return (
            float("inf") if source.file.order is None else source.file.order,
            places.get(notion.title_and_id(source.path.stem)[1], len(places)),
            re.sub("[0-9]+", lambda digits: digits[0].zfill(12), name),
        )

    parent.children.sort(key=key)
