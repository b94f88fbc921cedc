"""Our own words for what a validator found, and an agent's error as a person should read it."""

import re
from collections.abc import Mapping
from typing import Any

from myapp.core.util.ids import ID_PATTERN
from myapp.core.util.text import counted

REQUIRED = "This is required."
NOT_VALID = "This is not a valid value."
NOT_A_CHOICE = "This is not one of the choices."
NO_SUCH_ARGUMENT = "There is no such argument."

_KINDS = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "an object",
    "null": "empty",
    "date": "a date such as 2027-03-21",
    "date-time": "a date and time such as 2027-03-21T18:00",
}
_BOUNDS = {
    "minimum": "at least",
    "maximum": "at most",
    "exclusiveMinimum": "more than",
    "exclusiveMaximum": "less than",
    "multipleOf": "a multiple of",
}
_SIZES = {
    "minLength": "character",
    "maxLength": "character",
    "minItems": "item",
    "maxItems": "item",
    "minProperties": "item",
    "maxProperties": "item",
}

# An argument's path starts in lower case, which a sentence never does.
_PATH = r"[a-z][\w.-]*(?: \(\w+\))?"
_PATHS = re.compile(rf"“[^”]*”|(?:^|(?<=[.?] ))((?:{_PATH}: )+)")
_NO_SUCH_ID = re.compile(rf"(There is no) (.+?)(?: with the id)? “{ID_PATTERN}”")
_QUOTED_ID = re.compile(rf" ?“{ID_PATTERN}”")
_SCOPE_SHOWS = re.compile(r"The scope [\w-]+:pii shows them")
_SCOPE = re.compile(r"the scope [\w-]+:pii")
_NO_NAME = frozenset({"arguments", "config", "data", "graph", "id"})
_BETTER_NAMES = {"op": "Test", "url": "Address", "cron": "Schedule", "timezone": "Time zone"}


def broken_rule(keyword: str, limit: Any = None) -> str:
    """The sentence for a JSON Schema keyword that a value does not meet, whoever checked it."""
    if keyword == "type":
        kinds = limit if isinstance(limit, list) else [limit]
        return f"This must be {' or '.join(_KINDS[kind] for kind in kinds)}."
    if keyword in _BOUNDS:
        bound = f"{limit:,}" if isinstance(limit, int) else limit  # It may be a date.
        return f"This must be {_BOUNDS[keyword]} {bound}."
    if keyword in _SIZES and keyword.startswith("max"):
        return f"This may have at most {counted(limit, _SIZES[keyword])}."
    if keyword in _SIZES:
        size = counted(limit, _SIZES[keyword])
        return "This cannot be empty." if limit == 1 else f"This needs at least {size}."
    if keyword == "uniqueItems":
        return "This has the same item twice."
    if keyword == "pattern":
        return f"This must match the pattern {limit}."
    return NOT_VALID


def argument_label(path: str) -> str:
    """`newParentId` as New parent, and `create.2.data.due_on` as Due on (item 3)."""
    parts = re.split(r"\.| \(|: ", path.rstrip("): "))
    names = [part for part in parts if not part.isdigit() and part not in _NO_NAME]
    if not names or not names[-1]:
        return ""
    words = re.sub(r"[_-]+|(?<=[a-z])(?=[A-Z])", " ", names[-1]).lower().removesuffix(" id")
    label = _BETTER_NAMES.get(words, words.capitalize())
    row = next((int(part) for part in reversed(parts) if part.isdigit()), 0)
    return f"{label} (item {row + 1})" if row else label


def for_people(message: str) -> str:
    """With labels for arguments, and without ids. It takes text, since many are stored as such."""
    message = _QUOTED_ID.sub("", _NO_SUCH_ID.sub(r"\1 such \2", message))
    return _PATHS.sub(_labelled, without_scopes(message)).strip()


def without_scopes(message: str) -> str:
    """Only an agent can ask for a scope by its name."""
    message = _SCOPE_SHOWS.sub("Seeing them takes access to personal data", message)
    return _SCOPE.sub("access to personal data", message)


def _labelled(match: re.Match[str]) -> str:
    if match[1] is None:  # Someone's own text.
        return match[0]
    label = argument_label(match[1])
    names_itself = match.string[match.end() :].casefold().startswith(f"{label.casefold()} must")
    return f"{label}: " if label and not names_itself else ""


class FormMessages:
    """Takes the place of WTForms' own messages, through its hook for translations."""

    _OURS: Mapping[str, str] = {
        "This field is required.": REQUIRED,
        "Not a valid choice.": NOT_A_CHOICE,
        "Not a valid integer value.": broken_rule("type", "integer"),
    }

    def gettext(self, string: str) -> str:
        return self._OURS.get(string, NOT_VALID)

    def ngettext(self, singular: str, plural: str, n: int) -> str:
        return NOT_A_CHOICE if "choice" in singular else NOT_VALID
