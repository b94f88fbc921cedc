"""Comments, and what a person's Inbox shows."""

import re
from html import unescape

from tests.support.graphs import inbox


def add_comment(ws, user, subject, text, **more):
    """As the user's agent. `subject` is a record, or a page's id."""
    subject_id = subject if isinstance(subject, str) else subject["id"]
    return ws.call(user, "monark_add_comment", {"id": subject_id, "text": text, **more})


def write_comment(ws, user, record, text, **more):
    """In the browser. Returns the page that follows."""
    form = {"id": record["id"], "text": text, **more}
    return ws.web(user).post("/comments", data=form, follow_redirects=True)


def comments_on(ws, user, subject):
    subject_id = subject if isinstance(subject, str) else subject["id"]
    return ws.call(user, "monark_list_comments", {"id": subject_id})["items"]


def inbox_titles(ws, user, path="/inbox"):
    notes = re.findall(r'class="inbox-note.*?<b>(.*?)</b>', ws.web(user).get(path).text, re.DOTALL)
    return list(map(unescape, notes))


def unread(ws, user):
    return ws.web(user).get("/inbox/unread").json["unread"]


def path_of(record):
    return f"/data/{record['model']}/{record['id']}"


def stored_items(ws, user):
    """Also those that the user may no longer see."""
    return inbox(ws, user, every_kind=True)
