"""Markdown from people and models, as HTML that can run nothing and load nothing from elsewhere."""

import nh3
from markdown_it import MarkdownIt
from markupsafe import Markup

_parser = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(
    ["table", "strikethrough"]
)
_cleaner = nh3.Cleaner(
    tags=nh3.ALLOWED_TAGS - {"img"},
    url_schemes={"http", "https", "mailto"},
    link_rel="noopener noreferrer nofollow",
)
# With no image rule, `![alt](address)` shows as a link, which loads only when clicked.
_parser.disable("image")


def render_markdown(text: str) -> Markup:
    return Markup(_cleaner.clean(_parser.render(text)))  # noqa: S704
