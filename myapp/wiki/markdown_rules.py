"""What note-taking apps add to Markdown: callouts, `==highlights==` and `[[links]]` by title."""

import re
from collections.abc import Iterator
from urllib.parse import urlencode

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from myapp.wiki.wikilinks import BY_TITLE_PATH, WIKILINK, Wikilink, heading_slug

_CALLOUT = re.compile(r"\[!([\w-]+)\][+-]?[ \t]*([^\n]*)\n?")
# A callout of this type has no title of its own, like Notion's.
_UNTITLED_CALLOUT = "aside"
_TONES = {
    "callout-good": ("tip", "hint", "success", "check", "done"),
    "callout-warn": ("warning", "attention", "important", "question", "help", "faq"),
    "callout-bad": ("caution", "danger", "error", "failure", "fail", "missing", "bug"),
}
_TONE_OF = {kind: tone for tone, kinds in _TONES.items() for kind in kinds}
CLASSES = {"blockquote": {"callout", *_TONES}, "p": {"callout-title"}, "a": {"by-title"}}


def notes_plugin(parser: MarkdownIt) -> None:
    parser.core.ruler.after("block", "callouts", _mark_callouts)
    parser.inline.ruler.before("link", "wikilink", _read_wikilink)
    parser.core.ruler.before("text_join", "highlights", _mark_highlights)


def _mark_callouts(state: StateCore) -> None:
    state.tokens = list(_with_callouts(state.tokens))


def _with_callouts(tokens: list[Token]) -> Iterator[Token]:
    for position, token in enumerate(tokens):
        yield token
        if token.type != "blockquote_open" or tokens[position + 1].type != "paragraph_open":
            continue
        opening, inline, closing = tokens[position + 1 : position + 4]
        if marker := _CALLOUT.match(inline.content):
            kind = marker[1].lower()
            token.attrSet("class", f"callout {_TONE_OF.get(kind, '')}".strip())
            inline.content = inline.content[marker.end() :]
            opening.hidden = closing.hidden = not inline.content
            if title := marker[2] or (kind != _UNTITLED_CALLOUT and kind.capitalize()):
                yield Token("paragraph_open", "p", 1, attrs={"class": "callout-title"}, block=True)
                yield Token("inline", "", 0, content=title, children=[])
                yield Token("paragraph_close", "p", -1, block=True)


def _read_wikilink(state: StateInline, silent: bool) -> bool:
    found = WIKILINK.match(state.src, state.pos, state.posMax)
    # `[[1]](address)` is an ordinary link, whose text has brackets.
    if not found or found[0].startswith("!") or state.linkLevel:
        return False
    if state.src.startswith("(", found.end()):
        return False
    if not silent:
        link = Wikilink.read(found)
        address = f"{BY_TITLE_PATH}?{urlencode({'title': link.target})}" if link.target else ""
        fragment = f"#{heading_slug(link.heading)}" if link.heading else ""
        state.push("link_open", "a", 1).attrs = {"href": address + fragment, "class": "by-title"}
        state.push("text", "", 0).content = link.text
        state.push("link_close", "a", -1)
    state.pos = found.end()
    return True


def _mark_highlights(state: StateCore) -> None:
    for inline in state.tokens:
        if inline.children and "==" in inline.content:
            inline.children = _with_highlights(inline.children)


def _with_highlights(children: list[Token]) -> list[Token]:
    """A pair of marks hugs its text and stands apart from other words, so `a == b` stays."""
    tokens: list[Token] = []
    # For each level of nesting, the mark that waits for its pair.
    opened: list[Token | None] = [None]
    for child in children:
        if child.nesting:
            opened = [*opened, None] if child.nesting > 0 else opened[:-1]
        if child.type != "text":
            tokens.append(child)
            continue
        pieces = re.split(r"(?<!=)(==)(?!=)", child.content)
        for position, piece in enumerate(pieces):
            tokens.append(token := Token("text", "", 0, content=piece))
            if position % 2 == 0:
                continue
            before, after = pieces[position - 1][-1:], pieces[position + 1][:1]
            if (opening := opened[-1]) and not before.isspace() and not _joins(after):
                _make_mark(opening, 1)
                _make_mark(token, -1)
                opened[-1] = None
            elif not after.isspace() and not _joins(before):
                opened[-1] = token
    return tokens


def _joins(character: str) -> bool:
    return character.isascii() and character.isalnum()


def _make_mark(token: Token, nesting: int) -> None:
    token.type, token.tag, token.content = "mark_open" if nesting > 0 else "mark_close", "mark", ""
    token.nesting = 1 if nesting > 0 else -1
