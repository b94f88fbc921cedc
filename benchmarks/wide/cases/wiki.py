from io import BytesIO
from zipfile import ZipFile

from benchmarks.wide.case import as_admin, get, post, submit, tool

_PAGE = r"pag_\w+"
_TEXT = "- [ ] A task\n\n" + "## Heading\n\nSome words of a paragraph, *in* Markdown.\n\n" * 20


def _zip_of(count: int) -> tuple[bytes, str]:
    with ZipFile(target := BytesIO(), "w") as archive:
        for number in range(count):
            archive.writestr(f"Guide/Page {number}.md", _TEXT)
    return target.getvalue(), "pages.zip"


READS = [
    get("/wiki", "Handbook"),
    get("/wiki/$page", "everywhere"),
    get("/wiki/$deepest_page", "Level"),
    get("/wiki/$page/edit", "everywhere"),
    get("/wiki/$page/history", "Handbook"),
    get("/wiki/new", "Title"),
    get("/wiki/branch?parent=$page", "pag_"),
    get("/wiki/search?q=everywhere", "everywhere"),
    get("/wiki/search?q=seldom", "seldom"),
    get("/wiki/search?q=heads+tails"),
    get("/wiki/search?q=ka", "pag_"),
    get("/wiki/search?q=where+is+the+seldom+handbook", "pag_"),
    get("/wiki/search/settings", "Search by meaning", who="admin"),
    get("/wiki/by-title?title=Handbook", "$page"),
    get("/wiki/suggestions", "pag_"),
    get("/wiki/suggestions?search=seldom", "pag_"),
    get("/wiki/trash", "Outdated"),
    get("/session", "csrfToken"),
    get("/wiki/files/$wiki_file", "Sample"),
    get("/wiki/import", "zip"),
    get("/wiki/export", "Handbook.md", grows=True),
    tool("wiki_list_pages", {}, "Handbook", grows=True),
    tool("wiki_list_pages", {"limit": 25}, "Handbook", note="25 pages"),
    tool("wiki_get_page", {"id": "$page"}, "everywhere"),
    tool("wiki_search", {"query": "everywhere"}, "everywhere"),
]

_NEW = "/wiki/$new_page"
STORIES = [
    as_admin(
        submit("/wiki/new", {"title": "Guide", "content": _TEXT}, keep={"new_page": _PAGE}),
        post(f"{_NEW}/tasks", json={"line": 0, "done": True, "version": 1}, shows='"version":2'),
        submit(f"{_NEW}/edit", {"content": _TEXT * 2}, shows="$new_page"),
        post(f"{_NEW}/history/1/restore", shows="restored"),
        post(f"{_NEW}/move", json={"newParentId": None, "beforeId": "$other_page"}),
        get(f"{_NEW}/access", "Except these roles"),
        submit(f"{_NEW}/access", {"level.everyone": "none"}, shows="Loses access"),
        post(f"{_NEW}/delete", shows="trash"),
        post(f"{_NEW}/erase", shows="Erased"),
    ),
    [
        post("/wiki/$top_of_chain/delete", shows="200 pages"),
        post("/wiki/$top_of_chain/restore", shows="is back"),
    ],
    [
        tool("wiki_create_page", {"title": "Guide"}, keep={"new_page": _PAGE}),
        tool("wiki_update_page", {"id": "$new_page", "title": "Manual"}, "Manual"),
        tool("wiki_edit_content", {"id": "$new_page", "version": 2, "append": _TEXT}),
        tool("wiki_move_page", {"id": "$new_page", "newParentId": "$page"}, "$page"),
        tool("wiki_delete_page", {"id": "$new_page"}, "$new_page"),
    ],
    as_admin(submit("/wiki/search/settings", shows="Saved")),
    [post("/wiki/preview", json={"content": _TEXT + "$n"}, shows="<h2")],
    [post("/wiki/files", {"file": (b"Sample", "note.txt")}, shows="fil_")],
    [
        post("/wiki/import", {"file": _zip_of(100)}, keep={"job": r"job_\w+"}, note="100 pages"),
        get("/wiki/import/$job/progress", '"working":false'),
        get("/wiki/import/$job", "Imported 101 pages"),
    ],
]
