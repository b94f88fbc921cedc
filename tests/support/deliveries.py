"""A form's deliveries, set up through their pages."""

import re

from tests.support.forms import add_form


def shown_readers(page):
    return re.findall(r'name="readers" value="([^"]+)"', page)


class Setup:
    """A form, and its Delivery page as an admin uses it."""

    def __init__(self, ws, **changes):
        self.ws, self.form, self.admin = ws, add_form(ws, **changes), ws.web(ws.admin)
        self.path = f"/forms/manage/{self.form['id']}/delivery"

    @property
    def page(self):
        return self.admin.get(self.path).text

    def add(self, **sent):
        return self.admin.post(self.path, data=sent)

    def address_of(self, action):
        return re.search(f'action="([^"]+/{action})"', self.page)[1]

    def press(self, action, **sent):
        self.admin.post(self.address_of(action), data=sent)
        self.ws.run_jobs()

    def update(self, **changes):
        return self.ws.call(self.ws.admin, "update-form", {"id": self.form["id"], **changes})

    def route(self, **sent):
        sent = {name.replace("_", "."): value for name, value in sent.items()}
        page = self.admin.get(f"{self.path}/model?model=guests").text
        data = {"version": self.update()["version"], "readers": shown_readers(page), **sent}
        return self.admin.post(f"{self.path}/model?model=guests", data=data)

    def guests(self, *opt_ins):
        self.ws.run_jobs()
        listed = self.ws.call(
            self.ws.admin, "monark_list_records", {"key": "guests"}, opt_ins=opt_ins
        )
        return [record["data"] for record in listed["items"]]


def add_guests(ws):
    fields = [{"key": "title"}, {"key": "who", "personal": True}, {"key": "stay"}]
    ws.call(ws.admin, "monark_create_model", {"key": "guests", "fields": fields})
