"""Wiki pages for tests to start from."""

from myapp.core.db.transactions import transaction
from myapp.wiki import store, tree
from myapp.wiki.schemas import Draft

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


def add_many(ws, count, *, nested=False, title="Page", content=""):
    """Numbered pages, side by side or each under the last. Returns their ids."""
    ids = [store.new_page_id() for _ in range(count)]
    parents = [None, *ids] if nested else [None] * count
    pages = [
        store.NewPage(ids[n], parents[n], Draft(title=f"{title} {n}", content=content))
        for n in range(count)
    ]
    with ws.acting_as(ws.member) as actor, transaction():
        store.insert_pages(actor, pages, tree.last_position(None))
    return ids


def save_page(ws, user, page_id, version, content, title="Guide"):
    """Send the editor's form, as it was opened at `version`."""
    form = {"title": title, "content": content.replace("\n", "\r\n"), "version": version}
    return ws.web(user).post(f"/wiki/{page_id}/edit", data=form)


def limit_page(ws, page_id, everyone="none", *, by=None, **levels):
    """Send the Access form. `levels` are like `edit=[a person, a role's id]`."""
    form = {
        f"level.{getattr(holder, 'id', holder)}": level
        for level, holders in levels.items()
        for holder in holders
    }
    web = ws.web(by or ws.admin)
    return web.post(f"/wiki/{page_id}/access", data=form | {"level.everyone": everyone})
