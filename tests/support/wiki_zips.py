"""Zips for the wiki's import."""

from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

from tests.support.pages import read_page


def zipped(files):
    data = BytesIO()
    with ZipFile(data, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def send(ws, data, query="", user=None):
    form = {"file": (BytesIO(data), "wiki.zip")}
    web = ws.web(user or ws.member)
    response = web.post(f"/wiki/import{query}", data=form)
    ws.run_jobs()
    return web.get(response.location, follow_redirects=True) if response.location else response


def by_title(ws):
    """The newest page of each title."""
    listed = ws.call(ws.member, "wiki_list_pages")["items"]
    return {page["title"]: read_page(ws, page["id"]) for page in listed}
