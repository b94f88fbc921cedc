"""Random trees, limits, moves and deletions: every door must agree with a plain in-memory model."""

import random
import re
from contextlib import suppress
from io import BytesIO
from zipfile import ZipFile

import pytest

from myapp.core.errors import Forbidden, Invalid, NotFound
from myapp.wiki.access import find_page
from tests.support.mcp import Mcp, expose
from tests.support.pages import AUTHOR, limit_page

NONE, READ, EDIT = range(3)
LEVELS = ("none", "read", "edit")


class Wiki:
    """The model: each page's parent and limit, and nothing derived."""

    def __init__(self, ws, chance):
        self.ws, self.chance = ws, chance
        roles = {key: ws.set_role(key) for key in ("red", "blue")}
        held = {"ann": ["red"], "bob": ["red", "blue"], "cy": []}
        self.ids = {}
        for name, keys in held.items():
            person = ws.add_user(name, ["member", *keys])
            self.ids[person] = [person.id, *map(roles.get, keys)]
        self.holders = [*roles.values(), *(person.id for person in self.ids)]
        self.parents, self.limits, self.trashed, self.titles = {}, {}, {}, {}

    def line(self, page):
        return [page, *self.line(self.parents[page])] if page else []

    def level(self, person, page):
        limits = (self.limits[one] for one in self.line(page) if one in self.limits)
        ids = ["everyone", *self.ids[person]]
        return min((max(limit.get(one, NONE) for one in ids) for limit in limits), default=EDIT)

    def live(self):
        return [page for page in self.parents if page not in self.trashed]

    def add(self):
        parent, title = self.chance.choice([None, *self.live()]), f"Topic{len(self.parents):02}"
        arguments = {"title": title, "parentId": parent}
        page = self.ws.call(self.ws.admin, "wiki_create_page", arguments)["id"]
        first = next(iter(self.parents), page)
        edit = {"id": page, "version": 1, "append": f"Kettles, [see](/wiki/{first})"}
        self.ws.call(self.ws.admin, "wiki_edit_content", edit, opt_ins=AUTHOR)
        self.parents[page], self.titles[page] = parent, title

    def limit(self):
        page, everyone = self.chance.choice(self.live()), self.chance.choice([0, 0, 0, 1, 2])
        limit = {one: self.chance.choice([0, 0, 0, 1, 2]) for one in self.holders}
        named = {LEVELS[n]: [one for one in limit if limit[one] == n] for n in (READ, EDIT)}
        assert limit_page(self.ws, page, LEVELS[everyone], **named).status_code == 302
        self.limits[page] = limit | {"everyone": everyone}

    def move(self):
        person, page = self.chance.choice(list(self.ids)), self.chance.choice(self.live())
        parent = self.chance.choice([None, *self.live()])
        allowed = min(self.level(person, page), self.level(person, parent)) == EDIT
        before, notice = {one: self.level(one, page) for one in self.ids}, None
        hidden = {
            one: {other: self.level(other, one) for other in self.ids}
            for one in self.parents
            if not self.level(person, one)
        }
        with suppress(NotFound, Forbidden, Invalid):
            moved = self.ws.call(person, "wiki_move_page", {"id": page, "newParentId": parent})
            notice = moved.get("notice", "")
        assert (notice is not None) == (allowed and page not in self.line(parent))
        if notice is not None:
            self.parents[page] = parent
            for one, levels in hidden.items():
                if any(self.level(other, one) > levels[other] for other in self.ids):
                    self.limits[one] = {other.id: levels[other] for other in self.ids}
            for one in self.ids:
                assert (one.name in notice) == (before[one] != self.level(one, page))

    def delete_and_restore(self):
        """Whatever the order, nobody's access to any page changes."""
        expected, deleted = self.actual_levels(), []
        for _ in range(3):
            person, page = self.chance.choice(list(self.ids)), self.chance.choice(self.live())
            with suppress(NotFound, Forbidden):
                gone = self.ws.call(person, "wiki_delete_page", {"id": page})["pageIds"]
                assert {self.level(person, one) for one in gone} == {EDIT}
                deleted.append(page)
        for page in self.chance.sample(deleted, len(deleted)):
            assert self.actual_levels() == expected
            self.ws.web(self.ws.admin).post(f"/wiki/{page}/restore")
        assert self.actual_levels() == expected
        assert self.ws.call(self.ws.admin, "wiki_list_pages")["total"] == len(self.parents)

    def actual_levels(self):
        levels = dict.fromkeys(((one, page) for one in self.ids for page in self.parents), NONE)
        for person, page in levels:
            with self.ws.acting_as(person) as actor, suppress(NotFound, Forbidden):
                for level in (READ, EDIT):
                    find_page(actor, page, in_trash=None, to_edit=level == EDIT)
                    levels[person, page] = level
        return levels


def titles_at_each_door(ws, person, first):
    mcp, web = Mcp(ws.with_token(person)), ws.web(person)
    with web.get("/wiki/export") as response:
        exported = ZipFile(BytesIO(response.data)).namelist()
    doors = {
        "list": mcp.call("wiki_list_pages"),
        "search": mcp.call("wiki_search", {"query": "kettles"}),
        "question": mcp.call("wiki_search", {"query": "Where is the kettle?"}),
        "everywhere": mcp.call("workspace_search", {"query": "topic"}),
        "resources": mcp.request("resources/list"),
        "export": exported,
        "recent": web.get("/wiki").text,
        "home": web.get("/").text,
        "picker": web.get("/wiki/suggestions").text,
        "typed in the picker": web.get("/wiki/suggestions?search=top").text,
    }
    if (linked := web.get(f"/wiki/{first}")).status_code == 200:
        doors["backlinks"] = linked.text
    return {door: set(re.findall(r"Topic\d\d", str(found))) for door, found in doors.items()}


@pytest.mark.parametrize("seed", range(4))
def test_every_door_agrees_with_the_model(ws, seed):
    expose(ws, "wiki")
    wiki = Wiki(ws, chance := random.Random(seed))
    steps = [wiki.add] * 6 + [wiki.limit] * 6 + [wiki.move] * 12
    for step in [wiki.add] * 4 + chance.sample(steps, len(steps)):
        step()
    levels = wiki.actual_levels()
    assert levels == {pair: wiki.level(*pair) for pair in levels}
    assert len(set(levels.values())) > 1
    for person in wiki.ids:
        expected = {wiki.titles[page] for page in wiki.parents if wiki.level(person, page)}
        found = titles_at_each_door(ws, person, next(iter(wiki.parents)))
        assert found == dict.fromkeys(found, expected)
    for _ in range(2):
        wiki.delete_and_restore()
