from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from myapp.core.errors import TooLarge
from myapp.wiki.markdown import read_markdown
from myapp.wiki.merging import merge_text

PIECES = [
    *(
        "<script>",
        "<img src=x onerror=a>",
        "[a](",
        "![a](",
        ")",
        "javascript:a",
        "JaVa&#83;cript:a",
    ),
    *("data:text/html,a", "https://x.test/a.png", "//x.test", ' "t"', '"', "<", ">", "`", "\n"),
    *("# ", "- [ ] ", "| a |\n|:-:|\n", " onclick=a", "[r]: ", "![r]", "```"),
    *("> [!note] ", "> [!x]\n", "==", "[[", "]]", "|", "**"),
]


class Tags(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.found = []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.found.append((tag, dict(attrs)))


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_nothing_rendered_runs_or_loads(text):
    for tag, attributes in Tags(read_markdown(text).html).found:
        assert tag not in ("script", "img", "iframe", "style", "form")
        assert not any(name.startswith("on") for name in attributes)
        assert not attributes.get("href", "").lower().startswith(("javascript:", "data:"))


def test_tables_tasks_code_and_bare_addresses_render():
    text = "| a |\n|--:|\n| 1 |\n\n- [x] done\n\n```py\n<b>\n```\n\nhttps://x.test ![pic](https://x.test/p.png)"
    document = read_markdown(text)
    tags = Tags(document.html).found
    assert ("td", {"class": "text-end"}) in tags
    assert ("input", {"checked": "checked", "type": "checkbox", "disabled": ""}) in tags
    assert "&lt;b&gt;" in document.html
    links = [attributes["href"] for tag, attributes in tags if tag == "a"]
    assert links == ["https://x.test", "https://x.test/p.png"]
    assert document.text == "a\n1\ndone\n<b>\nhttps://x.test pic"


def test_headings_get_distinct_anchors():
    headings = read_markdown("# Main\n## Größe, *netto*\n## Main").headings
    assert [heading.anchor for heading in headings] == ["h-main", "h-größe-netto", "h-main-1"]


def test_a_small_text_that_stands_for_a_huge_page_is_refused():
    with pytest.raises(TooLarge, match="too many"):
        read_markdown(f"[a]: /{'x' * 10_000}\n\n" + "[a] " * 1000)


@given(st.lists(st.sampled_from(["", "theirs", "mine"]), max_size=30))
def test_edits_to_different_lines_all_survive(plan):
    def edited_by(*who):
        return "\n".join(
            f"{editor} {n}" if editor in who else f"line {n}" for n, editor in enumerate(plan)
        )

    merged = merge_text(edited_by(), edited_by("theirs"), edited_by("mine"))
    assert (merged.text, merged.clashes) == (edited_by("theirs", "mine"), [])


LINES = st.lists(st.sampled_from(["a", "b", "c", "d", ""]), max_size=8)


@given(LINES, LINES, LINES, st.integers(0, 8), st.integers(0, 8))
def test_a_merge_never_drops_new_words_silently(base, theirs, mine, here, there):
    theirs.insert(there, "THEIRS")
    mine.insert(here, "MINE")
    merged = merge_text(*("\n".join(lines) for lines in (base, theirs, mine)))
    assert merged.text.count("MINE") == 1
    assert "THEIRS" in merged.text or any("THEIRS" in clash.theirs for clash in merged.clashes)


def test_edits_far_apart_in_a_very_long_page_merge():
    base = "".join(f"line {n}\n" for n in range(50_000))
    merged = merge_text(base, f"top\n{base}", f"{base}end")
    assert (merged.text, merged.clashes) == (f"top\n{base}end", [])


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 2)), min_size=1, max_size=8))
def test_lines_added_beside_one_that_the_other_reworded_are_no_clash(plan):
    def text(*, rewording, adding):
        lines = []
        for n, (is_reworded, added) in enumerate(plan):
            lines.append(f"- green tea {n}" if rewording and is_reworded else f"- tea {n}")
            lines += [f"  - kind {n}.{k}" for k in range(added if adding else 0)]
        return "\n".join(lines)

    base, both = text(rewording=False, adding=False), text(rewording=True, adding=True)
    edits = text(rewording=False, adding=True), text(rewording=True, adding=False)
    for theirs, mine in (edits, edits[::-1]):
        merged = merge_text(base, theirs, mine)
        assert (merged.text, merged.clashes) == (both, [])
