"""The docs describe today's product."""

import re

from myapp.cli import COMMANDS
from myapp.cli.reference import tool_reference
from myapp.core.settings import Settings
from tests.support.servers import ROOT

DOCS = ROOT / "docs"


def test_the_tool_reference_is_up_to_date():
    assert (DOCS / "tools.md").read_text().strip() == tool_reference(), "Run `make docs`."


def test_every_setting_and_command_is_documented():
    page = (DOCS / "configuration.md").read_text()
    names = [f"`MONARK_{name.upper()}`" for name in Settings.model_fields]
    assert [
        name for name in (*names, *(f"`{command}" for command in COMMANDS)) if name not in page
    ] == []


def test_the_readme_lists_every_page_and_no_link_is_broken():
    readme = ROOT / "README.md"
    assert [
        page.name for page in DOCS.glob("*.md") if f"docs/{page.name}" not in readme.read_text()
    ] == []
    for page in (readme, *DOCS.glob("*.md")):
        prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text())
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", prose):
            assert (page.parent / target).exists(), (page.name, target)
