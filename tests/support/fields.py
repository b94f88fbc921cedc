"""Editing a field on its pages, as someone without scripts would."""

import html
import re

from myapp.data.saved_views import ViewSettings, create_view, get_view
from myapp.data.schemas import ListRecords


def words_in(page, element_id, closing):
    """The text of each item in one of the page's lists."""
    found = re.search(rf'(?s)id="{element_id}".*?</{closing}>', page.text)
    items = re.findall(r"(?s)<li>(.*?)</li>", found[0] if found else "")
    return [" ".join(html.unescape(re.sub("<.*?>", "", item)).split()) for item in items]


def listed_dependents(page):
    return words_in(page, "dependents", "ul")


def left_behind(page):
    return words_in(page, "left-behind", "ul")


class FieldPages:
    def __init__(self, ws, name, key="deals", user=None):
        self.ws, self.key, self.name = ws, key, name
        self.browser = ws.web(user or ws.admin)
        self.path = f"/data/{key}/settings/fields/{name}"

    def used_by(self):
        return listed_dependents(self.browser.get(self.path))

    def preview(self, **spec):
        return self.browser.post(f"{self.path}/type", data=spec)

    def convert(self, **spec):
        assert self.confirm(self.preview(**spec), **spec).status_code == 302

    def confirm(self, preview, **spec):
        losses = re.search(r'name="accepted_losses" value="(\d+)"', preview.text)[1]
        seen = {"accepted_losses": losses, "accepted": accepted(preview)}
        return self.browser.post(f"{self.path}/type", data=spec | seen)

    def save(self, /, **changes):
        fields = self.ws.call(self.ws.admin, "monark_list_model_fields", {"key": self.key})["items"]
        (field,) = [one for one in fields if one["key"] == self.name]
        sent = {"label": field["label"], "key": field["key"], "personal": field["personal"]}
        sent |= {"choices": "\n".join(field.get("choices", ()))} | changes
        return self.browser.post(self.path, data={k: v for k, v in sent.items() if v})

    def rename_choice(self, choice, name, **more):
        return self.browser.post(
            f"{self.path}/choices", data={"choice": choice, "name": name, **more}
        )

    def press(self, action):
        assert self.browser.post(f"{self.path}/{action}").status_code == 302


def accepted(page):
    return re.search(r'name="accepted" value="(.*?)"', page.text)[1]


def save_view(ws, name, key="deals", user=None, shared=True, **state):
    with ws.acting_as(user or ws.admin) as actor:
        settings = ViewSettings(name=name, shared=shared)
        return create_view(actor, settings, ListRecords.parse({"key": key, **state}))


def view_state(ws, view_id, key="deals"):
    """As arguments of monark_list_records."""
    with ws.acting_as(ws.admin) as actor:
        return get_view(actor, key, view_id).state.model_dump(exclude_defaults=True)
