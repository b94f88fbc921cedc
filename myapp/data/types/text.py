import re
import sys
from typing import Any, ClassVar
from urllib.parse import urlsplit

import wtforms
from sqlalchemy import Column, ColumnElement, Text, and_, func

from myapp.core.budget import CUT_MARK
from myapp.core.db import position
from myapp.core.db.statement_cache import Parameters
from myapp.core.errors import quoted
from myapp.core.json_schema import Schema
from myapp.core.util.emails import normalize_email
from myapp.data.types.alphabet import alphabetical
from myapp.data.types.base import (
    EQUALITY,
    OPERATOR_LABELS,
    ORDERING,
    Context,
    Field,
    FieldType,
    single,
)

# In bytes, because that is how PostgreSQL limits an index entry.
MAX_TEXT_BYTES = 2000
MAX_LONG_TEXT_BYTES = 2**20

# Those that upper() and lower() do not lead to from every other form of the same letter.
_ODD_LETTERS = "İẞσς"
_PHONE = re.compile(r"\+?[\d\s().\-/–]{3,40}(\s*(x|ext\.?|#)\s*\d{1,8})?", re.IGNORECASE)
_BARE_HOST = re.compile(r"[\w-]+(\.[\w-]+)*\.[^\W\d]{2,}(:\d+)?([/?#].*)?")


class MatchesText(FieldType):
    """A type with the operators `contains` and `starts`, which take any letter case."""

    alphabetical = True

    def compared(self, field: Field, op: str, operands: list[Any]) -> list[Any]:
        if op not in ("contains", "starts"):
            return super().compared(field, op, operands)
        (needle,) = operands
        if not needle.isascii():
            # Beyond ASCII, lower() depends on the database and its locale, so name the letters.
            letters = "".join(sorted(set(needle + needle.upper() + needle.lower() + _ODD_LETTERS)))
            return [each_lowered(needle), letters, each_lowered(letters)]
        # Also as a range, which the index for sorting can serve.
        end = [needle.lower() + chr(sys.maxunicode)] if op == "starts" and self.indexable else []
        return [needle.lower(), *end]

    def condition(
        self, field: Field, column: Column[Any], op: str, parameters: Parameters, context: Context
    ) -> ColumnElement[bool]:
        if op not in ("contains", "starts"):
            return super().condition(field, column, op, parameters, context)
        lowered: ColumnElement[str] = func.lower(column, type_=Text)
        match parameters:
            case (start, end):
                key = self.sort_key(column)
                return and_(key >= start, key < end, position(lowered, start) == 1)
            case (_, letters, lower_letters):
                lowered = func.translate(lowered, letters, lower_letters)
        found_at = position(lowered, parameters[0])
        return found_at > 0 if op == "contains" else found_at == 1

    def sort_key(self, column: ColumnElement[Any]) -> ColumnElement[Any]:
        return alphabetical(column)


def each_lowered(text: str) -> str:
    """Letter for letter, whatever stands beside each."""
    return "".join(letter.lower()[0] for letter in text).replace("ς", "σ")


class TextType(MatchesText):
    name, label, icon = "text", "Text", "fonts"
    operators = (*ORDERING, "contains", "starts")
    metrics: ClassVar[tuple[str, ...]] = ("min", "max")
    searchable = True
    wide = True
    takes_any_text = True
    operator_labels = {"contains": "contains", "starts": "starts with"} | {
        op: OPERATOR_LABELS[op] for op in EQUALITY
    }
    max_bytes: ClassVar[int] = MAX_TEXT_BYTES
    input: ClassVar[type[wtforms.Field]] = wtforms.StringField

    def parse(self, field: Field, value: Any, context: Context) -> str:
        text = self.cleaned(single(value, "text"))
        if len(text) * 4 > self.max_bytes and self._size(text) > self.max_bytes:
            raise ValueError(f"A {self.name} field holds at most {self.max_bytes:,} bytes.")
        if text.endswith(CUT_MARK):
            raise ValueError("This text was cut when it was read. Read all of it before saving it.")
        return text

    def _size(self, text: str) -> int:
        """An index for sorting holds the lower case, which can be the longer."""
        return max(len(text.encode()), len(text.lower().encode()) * self.indexable)

    def cleaned(self, text: str) -> str:
        return text

    def widget(self, field: Field, context: Context, **settings: Any) -> wtforms.Field:
        return self.input(**settings)

    def operand(self, field: Field, value: Any, context: Context) -> str:
        text = single(value, "text")
        if len(text) > MAX_TEXT_BYTES:
            raise ValueError(f"A filter's text may have at most {MAX_TEXT_BYTES:,} characters.")
        return text


class LongTextType(TextType):
    name, label, icon = "long_text", "Long text", "text-paragraph"
    metrics = ()
    indexable = can_be_title = can_be_unique = groupable = False
    multiline = True
    max_bytes = MAX_LONG_TEXT_BYTES
    input = wtforms.TextAreaField

    def sort_key(self, column: ColumnElement[Any]) -> ColumnElement[Any]:
        return alphabetical(func.substr(column, 1, 200))  # It has to fit a cursor.


class EmailType(TextType):
    name, label, icon = "email", "Email", "envelope"
    personal_by_default = True
    takes_any_text = False
    input = wtforms.EmailField
    cell = "email"

    def cleaned(self, text: str) -> str:
        return normalize_email(text)

    def compared(self, field: Field, op: str, operands: list[Any]) -> list[Any]:
        if op == "in":  # As the database's lower(), which here knows only ASCII.
            operands = [text.strip().encode().lower().decode() for text in operands]
        return super().compared(field, op, operands)

    def condition(
        self, field: Field, column: Column[Any], op: str, parameters: Parameters, context: Context
    ) -> ColumnElement[bool]:
        if op == "in":
            lowered = func.lower(column, type_=Text)
            return (
                lowered.in_(parameters[0]) if parameters[0].expanding else lowered == parameters[0]
            )
        return super().condition(field, column, op, parameters, context)

    def json_schema(self, field: Field) -> Schema:
        return {"type": "string", "format": "email"}


class PhoneType(TextType):
    name, label, icon = "phone", "Phone", "telephone"
    personal_by_default = True
    takes_any_text = False
    input = wtforms.TelField
    cell = "phone"

    def cleaned(self, text: str) -> str:
        if not _PHONE.fullmatch(text.strip()) or sum(map(str.isdigit, text)) < 3:
            raise ValueError(f"{quoted(text)} is not a phone number.")
        return text.strip()


class UrlType(TextType):
    name, label, icon = "url", "Link", "link-45deg"
    takes_any_text = False
    cell = "link"

    def cleaned(self, text: str) -> str:
        url = text.strip()
        if _BARE_HOST.fullmatch(url):
            url = f"https://{url}"
        parts = urlsplit(url)
        if (
            parts.scheme not in ("http", "https")
            or not parts.hostname
            or re.search(r"\s", parts.netloc)
        ):
            raise ValueError(f"{quoted(text)} is not a web address like https://example.com.")
        return url

    def json_schema(self, field: Field) -> Schema:
        return {"type": "string", "format": "uri"}
