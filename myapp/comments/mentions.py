"""`@Full Name` in a comment. A first name that only one person has will do, and so will an id."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from html import unescape

from markupsafe import Markup, escape

from myapp.accounts import directory
from myapp.accounts.directory import Person
from myapp.core.db.cache import cached
from myapp.core.util.markdown import render_markdown

# In cleaned HTML: code, links and tags, in none of which anyone is mentioned.
_NOT_PROSE = re.compile(r"(<code\b.*?</code>|<a\b.*?</a>|<[^>]*>)", re.DOTALL)

# By name as it was typed, everyone whom it could mean.
Mentions = dict[str, list[Person]]


def mentions_in(text: str) -> Mentions:
    found: Mentions = {}

    def note(typed: str, people: list[Person]) -> str:
        found[typed] = people
        return ""

    if "@" in text:
        _replacing(text, note)
    return found


def render_comment(text: str) -> Markup:
    def mark(typed: str, people: list[Person]) -> str:
        if len(people) != 1:
            return escape(f"@{typed}")
        return Markup('<span class="comment-mention">@{}</span>').format(people[0].name)

    return Markup(_replacing(text, mark))  # noqa: S704


def plain_text(text: str) -> str:
    """On one line and without Markdown, for where a comment is quoted."""
    return render_comment(text).striptags()


def with_names(text: str) -> str:
    return re.sub(r"(?<=@)usr_[0-9a-f]+", lambda found: directory.name_of(found[0]), text)


def mention_of(person: Person) -> str:
    """What to type after the @. Markdown would take a name with its own marks apart."""
    is_plain = re.fullmatch(r"[^\W_]+(?:[ '’.-]{1,2}[^\W_]+)*", person.name)
    return (
        person.name if is_plain and _names()[0].get(person.name.lower()) == [person] else person.id
    )


def _replacing(text: str, replace: Callable[[str, list[Person]], str]) -> str:
    names, pattern = _names()

    def replaced(found: re.Match[str]) -> str:
        typed = unescape(found[1])
        return replace(typed, names.get(typed.lower(), []))

    parts = _NOT_PROSE.split(str(render_markdown(text)))
    parts[::2] = [pattern.sub(replaced, part) for part in parts[::2]]
    return "".join(parts)


@cached
def _names() -> tuple[Mapping[str, list[Person]], re.Pattern[str]]:
    """A deactivated person has a name only if no active one has it."""
    people = directory.people().values()
    names: dict[str, list[Person]] = {person.id: [person] for person in people}
    for is_whole, is_active in ((True, True), (True, False), (False, True)):
        more = defaultdict(list)
        for person in people:
            if person.active == is_active:
                more[(person.name if is_whole else person.name.split()[0]).lower()].append(person)
        names = more | names
    known = [re.escape(name.replace("&", "&amp;")) for name in sorted(names, key=len, reverse=True)]
    choices = "|".join([*known, r"[^\W\d]\w*"])
    return names, re.compile(rf"(?<![\w.@/])@({choices})(?!\w)", re.IGNORECASE)
