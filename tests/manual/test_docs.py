"""The docs describe today's product."""

import re
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from myapp.cli import COMMANDS
from myapp.cli.reference import tool_reference
from myapp.core.settings import Settings
from tests.support.servers import ROOT

DOCS = ROOT / "docs"
README = ROOT / "README.md"
PAGES = sorted(DOCS.glob("*.md"))


def parsed(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def links(page):
    inline = (child for token in parsed(page) for child in token.children or ())
    return {child.attrGet("href") or child.attrGet("src") for child in inline} - {None}


def anchors(page):
    """As GitHub makes them from the headings."""
    tokens = parsed(page)
    headings = (tokens[at + 1] for at, token in enumerate(tokens) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", each.content.lower()).replace(" ", "-") for each in headings}


def test_the_tool_reference_is_up_to_date():
    assert (DOCS / "tools.md").read_text().strip() == tool_reference(), "Run `make docs`."


def test_every_setting_and_command_is_documented():
    page = (DOCS / "operating.md").read_text()
    names = [f"MONARK_{name.upper()}" for name in Settings.model_fields]
    assert [name for name in names if f"`{name}`" not in page] == []
    assert [name for name in COMMANDS if not re.search(rf"(`|monark ){name}\b", page)] == []


def test_the_readme_lists_every_page():
    assert {f"docs/{page.name}" for page in PAGES} <= links(README)


@pytest.mark.parametrize(
    "page", [README, ROOT / "CHANGELOG.md", *PAGES], ids=lambda page: page.name
)
def test_no_link_or_anchor_is_dead(page):
    def is_dead(link):
        target = page.parent / link.path if link.path else page
        return not target.exists() or (
            link.fragment and unquote(link.fragment) not in anchors(target)
        )

    local = [link for link in map(urlsplit, links(page)) if not link.scheme]
    assert [link.geturl() for link in local if is_dead(link)] == []


def test_the_architecture_names_every_package():
    layout = (DOCS / "architecture.md").read_text().partition("## Layout")[2].partition("\n## ")[0]
    named = set(re.findall(r"`(?:myapp/)?(\w+)`", layout))
    packages = [*ROOT.glob("myapp/*/__init__.py"), *ROOT.glob("myapp/core/*/__init__.py")]
    assert {path.parent.name for path in packages} <= named


def test_the_code_names_only_pages_that_exist():
    sources = [ROOT / "Makefile"]
    for folder in ("myapp", "templates", "benchmarks", "tests/support"):
        sources += (path for path in (ROOT / folder).rglob("*") if path.suffix in (".py", ".html"))
    named = {name for path in sources for name in re.findall(r"docs/(\S+\.md)", path.read_text())}
    assert named <= {page.name for page in PAGES}
