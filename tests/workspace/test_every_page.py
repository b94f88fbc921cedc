"""The demo as each role meets it: no dead end, and nothing that axe-core calls serious."""

import pytest
from axe_playwright_python.sync_playwright import Axe

from myapp.accounts.directory import person_by_email
from myapp.demo import seed_demo
from tests.support.crawling import Crawl
from tests.support.workspace import Workspace

PEOPLE = {"admin": "admin", "member": "sales", "viewer": "accountant"}
# One page of each kind, with what opens its dialog, menu or panel.
KINDS = {
    "workspace.home": "[data-open-finder]",
    "data.table_page": ".menu-filter > summary",
    "data.record_page": "[data-toggle-assistant]",
    "data.board_page": None,
    "analysis.summary_page": None,
    "analysis.dashboards_page": None,
    "analysis.query_page": None,
    "wiki.show": None,
    "automations.edit": ".flow-node",
    "forms.build": None,
    "forms.fill": None,
    "admin.activity": None,
}
# The sidebar is the same everywhere, so it is checked on the home page alone.
SERIOUS_FAULTS = """async (options) => {
    const exclude = location.pathname === "/" ? [] : ["#sidebar"];
    const { violations } = await axe.run({ exclude }, { resultTypes: ["violations"], ...options });
    return violations.filter(({ impact }) => ["serious", "critical"].includes(impact))
        .map(({ id, nodes }) => `${id} at ${nodes[0].target}`);
}"""
# A table of records, a board, a graph and a row of tabs are meant to scroll sideways.
SCROLLS_SIDEWAYS = """() => [...document.querySelectorAll("html, main, main .panel")]
    .filter((box) => box.scrollWidth > box.clientWidth + 1).map((box) => box.className || box.tagName)"""


@pytest.fixture(scope="module")
def demo(new_settings):
    workspace = Workspace(new_settings("sqlite"))
    with workspace.context():
        seed_demo()
        for role, name in PEOPLE.items():
            setattr(workspace, role, person_by_email(f"{name}@example.com"))
    workspace.run_jobs()
    yield workspace
    workspace.engine.dispose()


@pytest.fixture
def ws(demo):
    return demo


@pytest.fixture(scope="module")
def crawls(demo):
    return {role: Crawl(demo, getattr(demo, role)) for role in PEOPLE}


@pytest.mark.parametrize("role", PEOPLE)
def test_no_link_or_button_leads_to_a_refusal(crawls, role):
    assert crawls[role].dead == []
    assert {"data.record_page", "wiki.history", "automations.run"} <= set(crawls[role].pages)


def test_pages_are_accessible_in_light_and_dark_and_fit_a_phone(ws, crawls, open_page):
    page, faults = open_page(ws.admin, reduced_motion="reduce"), []
    page.add_init_script(Axe().axe_script)

    def check(where, **options):
        faults.extend(f"{where}: {fault}" for fault in page.evaluate(SERIOUS_FAULTS, options))

    for endpoint, opener in KINDS.items():
        page.set_viewport_size({"width": 1280, "height": 800})
        page.goto(crawls["admin"].pages[endpoint])
        if opener:
            with page.expect_request_finished():
                page.locator(opener).first.click()
        check(endpoint, runOnly=["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"])
        page.evaluate("document.documentElement.dataset.bsTheme = 'dark'")
        check(f"{endpoint}, dark", runOnly=["color-contrast", "link-in-text-block"])
        page.evaluate("sessionStorage.clear()")
        page.set_viewport_size({"width": 375, "height": 740})
        faults.extend(f"{endpoint}: {box} is too wide" for box in page.evaluate(SCROLLS_SIDEWAYS))
    assert faults == []
