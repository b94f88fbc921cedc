from urllib.parse import urljoin, urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from myapp.accounts.actors import actor_for
from myapp.core.errors import Invalid
from myapp.core.registry import registry
from myapp.workspace.navigation import SECTIONS, is_navigable
from tests.support.deals import make_model

pytestmark = pytest.mark.one_database

PIECES = [
    *("/", "/", "//", "\\", ".", "..", "%2e", "%2E%2e", "%2f", "%5c", "?", "#", ";", "@", ":"),
    *("\t", "\n", " ", "\0", "wiki", "data", "logout", "x.test", "https:", "javascript:"),
]
URLS = st.tuples(
    st.sampled_from(["", "/", "/wiki", "/wiki/", "/data/"]), *[st.sampled_from(["", *PIECES])] * 5
).map("".join)


def stays_in_a_section(resolved):
    parts = urlsplit(resolved)
    inside = parts.path == "/" or any(f"{parts.path}/".startswith(f"{root}/") for root in SECTIONS)
    return (parts.scheme, parts.netloc) == ("https", "app.test") and inside


@given(URLS)
@settings(max_examples=1500)
def test_an_accepted_path_resolves_inside_a_section(url):
    as_browsers_read_it = url.strip().replace("\\", "/").replace("%2e", ".").replace("%2E", ".")
    assert not is_navigable(url) or stays_in_a_section(
        urljoin("https://app.test/chat/", as_browsers_read_it)
    )


def test_chromium_agrees(chromium):
    three = [a + b + c for a in PIECES for b in PIECES for c in PIECES]
    accepted = [url for end in three for url in (end, f"/wiki/{end}") if is_navigable(url)]
    page = chromium.new_page()
    resolve = "(urls) => urls.split('|').map((url) => new URL(url, 'https://app.test/chat/').href).join('|')"
    resolved = page.evaluate(resolve, "|".join(accepted)).split("|")
    assert len(resolved) > 1000
    assert all(map(stays_in_a_section, resolved))


@given(
    st.sampled_from(SECTIONS),
    st.from_regex(r"(/[\w-]+){0,3}(\?q=[\w/.:]*)?(#\w*)?", fullmatch=True),
)
def test_ordinary_paths_are_accepted(section, rest):
    assert is_navigable(section + rest)


def test_navigate_only_describes_a_button(ws):
    button = {"url": "/admin/users", "label": "Users"}
    assert ws.call(ws.outsider, "navigate", button) == button
    assert ws.web(ws.outsider).get(button["url"]).status_code == 403
    for url in ("//x.test", "https://x.test/wiki", "/wikipedia", "/wiki/../logout", "wiki", ""):
        with pytest.raises(Invalid, match="/calendar, /kanban"):
            ws.call(ws.admin, "navigate", {"url": url, "label": "There"})


def test_destinations_are_the_sidebars(ws):
    def listed(user):
        return {item["url"]: item for item in ws.call(user, "list_destinations")["items"]}

    make_model(ws)
    assert listed(ws.viewer)["/data"]["children"] == [{"label": "Deals", "url": "/data/deals"}]
    assert "/wiki" not in listed(ws.outsider)
    for user in (ws.admin, ws.viewer, ws.outsider):
        with ws.acting_as(user) as person:
            sidebar = [place.path for place in registry().destinations_for(person)]
        assert list(listed(user)) == sidebar


def test_navigation_is_never_offered_over_mcp(ws):
    with ws.context():
        names = {tool.name for tool in registry().tools_for(actor_for(ws.admin.id, "mcp"))}
    assert names & {"navigate", "list_destinations", "workspace_search"} == {"workspace_search"}
