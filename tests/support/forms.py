"""A stepped form for tests, and someone who fills it in as a browser without scripts would."""

import html
import io
import re

PII = ["forms:pii"]
STEPS = [
    {
        "title": "You",
        "fields": [
            {"key": "name", "required": True},
            {"key": "diet", "type": "select", "choices": ["Any", "Special"]},
            {"key": "needs", "required": True, "showIf": {"field": "diet", "value": "special"}},
            {"key": "why", "showIf": {"field": "needs", "op": "ne", "value": "none"}},
            {"key": "photo", "type": "file"},
        ],
    },
    {"title": "Stay", "fields": [{"key": "nights", "type": "integer", "required": True}]},
]
ANSWERS = {"name": "Zelda Quux", "nights": 2}


def add_form(ws, **changes):
    definition = {"name": "Retreat", "status": "published", "access": "public", "steps": STEPS}
    return ws.call(ws.admin, "create-form", definition | changes)


def submit(ws, answers=ANSWERS, user=None, **more):
    arguments = {"slug": "retreat", "answers": answers, **more}
    return ws.call(user or ws.member, "submit-form", arguments)


def submissions(ws, form):
    with ws.app.test_request_context():  # So that links name the test client's host.
        return ws.call(ws.admin, "list-submissions", {"formId": form["id"]}, opt_ins=PII)["items"]


class Respondent:
    def __init__(self, client, path="/forms/retreat"):
        self.client, self.typed = client, {}
        self.page = client.get(path)

    def press(self, button, **answers):
        """An answer in bytes is a file."""
        hidden = re.findall(r'type="hidden" name="([^"]+)" value="([^"]*)"', self.page.text)
        data = {name: html.unescape(value) for name, value in hidden} | {"go": button}
        for key, value in answers.items():
            if isinstance(value, bytes):
                data[f"file.{key}"] = (io.BytesIO(value), f"{key}-of-zelda.txt")
            else:
                self.typed[f"data.{key}"] = value
        action = re.search(r'method="post" action="([^"]+)"', self.page.text)[1]
        self.page = self.client.post(action, data=data | self.typed)
        return self.page

    def finish(self, **answers):
        self.press("next", name=ANSWERS["name"], **answers)
        return self.press("submit", nights="2")
