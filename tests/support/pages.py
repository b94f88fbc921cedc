"""Wiki pages for tests to start from."""

AUTHOR = ["wiki:author"]


def add_page(ws, title, content="", *, under=None):
    """Returns the new page's id."""
    page = ws.call(ws.member, "wiki_create_page", {"title": title, "parentId": under})
    if content:
        edit_page(ws, page["id"], append=content)
    return page["id"]


def read_page(ws, page_id):
    return ws.call(ws.member, "wiki_get_page", {"id": page_id})


def edit_page(ws, page_id, **edit):
    arguments = {"id": page_id, "version": read_page(ws, page_id)["version"], **edit}
    return ws.call(ws.member, "wiki_edit_content", arguments, opt_ins=AUTHOR)


def outline(ws):
    """Every page in tree order, as `Parent/Child`."""
    paths = {None: ""}
    for page in ws.call(ws.member, "wiki_list_pages")["items"]:
        paths[page["id"]] = f"{paths[page['parentId']]}/{page['title']}"
    return [path[1:] for path in paths.values() if path]
