"""Markdown from people and models, as HTML that can run nothing and load nothing from elsewhere."""

from collections.abc import Callable
from functools import cache

from markupsafe import Markup


def render_markdown(text: str) -> Markup:
    return Markup(_renderer()(text))  # noqa: S704


@cache
def _renderer() -> Callable[[str], str]:
    """Made on first use, as its libraries take 3 MB."""
    import nh3
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"html": False, "breaks": True})
    # With no image rule, `![alt](address)` shows as a link, which loads only when clicked.
    parser.enable(["table", "strikethrough"]).disable("image")
    cleaner = nh3.Cleaner(
        tags=nh3.ALLOWED_TAGS - {"img"},
        url_schemes={"http", "https", "mailto"},
        link_rel="noopener noreferrer nofollow",
    )
    return lambda text: cleaner.clean(parser.render(text))
