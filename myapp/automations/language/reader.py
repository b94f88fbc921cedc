"""A run's values together with the fields that they come from: to follow, and to put in words."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from myapp.accounts import directory
from myapp.automations.language.values import as_text, is_number
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.errors import Forbidden, Invalid, NotFound
from myapp.core.util import codec
from myapp.core.util.money import currency_code, currency_digits
from myapp.data import catalog
from myapp.data.access import ModelAccess, access_record, access_to, known_model
from myapp.data.catalog import Model
from myapp.data.permissions import PII
from myapp.data.presenting import display_text, presenter_for
from myapp.data.query.paths import read_path
from myapp.data.record_ids import split_record_id
from myapp.data.subjects import record_links
from myapp.data.types.base import Field

Record = Mapping[str, Any]

PERSON_KEYS = ("id", "name", "email")

_SUBJECTS = ("rec_", "pag_")
_ID_KEY = re.compile(r"(^|_)(ids?|IDs?)$|Ids?$")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_INSTANT = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.]{0,13}(Z|[+-]\d\d:?\d\d)")
# From 1973 to 5138. A smaller number is more likely a date written as 20270321.
_UNIX_SECONDS = range(10**8, 10**11)


@dataclass(frozen=True, slots=True)
class Found:
    value: Any
    # The record that holds it, and its key under `data`. With no key, it is `data` itself.
    record: Record | None = None
    key: str | None = None
    # For a list that a filter made: where each item came from.
    parts: Sequence["Found"] | None = None
    # False once a filter has spelled it out, or made a quantity of it that may have another unit.
    is_as_stored: bool = True
    is_markdown: bool = False
    # What stands for that Markdown where it would not be rendered.
    plain: str | None = None
    # Within the rows of totals: the currencies of their fields.
    currencies: Mapping[str, str] | None = None
    # For one value of such a row.
    currency: str | None = None
    label: str | None = None
    # The ids of records, with no field to say so.
    is_link: bool = False

    @property
    def items(self) -> Sequence["Found"]:
        return self.parts or [self.item(one) for one in self.value]

    def item(self, value: Any) -> "Found":
        return Found(value, self.record, self.key, currencies=self.currencies, is_link=self.is_link)


class Reader:
    """Reads for one step, as its actor."""

    def __init__(self, actor: Actor, *, locking: bool = False) -> None:
        self.actor, self.formats = actor, actor.formats
        # Whether a linked record must stay as it was read, since a write rests on it.
        self.locking = locking
        # Set while reading whom a mail is for. A person then stands for their address.
        self.addressing = False
        self.names_zone = False
        # By id, what was read of linked records.
        self.followed: dict[str, dict[str, Any]] = {}
        # What erasure knows other records by, whose values it got. See `nodes.linked`.
        self.traces: list[str] = []
        self.linked: dict[str, Record] = {}
        # The ids of the records and pages whose values it has read, in order.
        self.quoted: dict[str, None] = {}
        # Of records that are known only by id, as in a SQL row. None until it is looked up.
        self._titles: dict[str, str | None] = {}

    def model_of(self, record: Record) -> Model | None:
        parts = split_record_id(record["id"])
        return known_model(self.actor, parts[0]) if parts else None

    def field_of(self, found: Found) -> Field | None:
        if found.record and found.key and (model := self.model_of(found.record)):
            if "." not in found.key:
                return model.find_field(found.key, built_in=True)
            with suppress(Invalid):
                return read_path(access_to(self.actor, model), found.key, "")
        return None

    def inside(self, found: Found, key: str) -> Found | None:
        """One step of a path. It goes on through a relation or a person."""
        value = found.value
        if isinstance(value, dict):
            if key not in value:
                return None
            if isinstance(own_id := value.get("id"), str) and own_id.startswith(_SUBJECTS):
                self.quoted[own_id] = None
            if found.record and found.key is None:
                if found.record["id"] in self.linked:
                    self.followed[found.record["id"]][key] = value[key]
                return Found(value[key], found.record, key)
            if found.currencies is not None:
                return _of_totals(value, key, found.currencies)
            if key == "rows" and isinstance(value.get("url"), str) and "total" in value:
                given = value.get("currencies")
                return Found(value[key], currencies=given if isinstance(given, dict) else {})
            if ids := _links_in(key, value[key]):
                self._titles |= {one: self._titles.get(one) for one in ids}
                return Found(value[key], is_link=True)
            return Found(value[key], value if key == "data" and is_record(value) else None)
        if isinstance(value, list):
            if not (key.isdecimal() and len(key) < 10 and int(key) < len(value)):
                return None
            return found.item(value[int(key)])
        if not (isinstance(value, str) and (field := self.field_of(found))):
            return None
        if field.type.is_person:
            return self._of_person(value, key)
        if not field.type.has_target:
            return None
        linked = Found(self.record(value))
        data = self.inside(linked, "data")
        if data and key != "data" and (key in data.value or key not in linked.value):
            return self.inside(data, key)
        return self.inside(linked, key)

    def along(self, found: Found, path: str) -> Found:
        """For a filter's path. An empty link on the way gives an empty value."""
        for key in path.split(".", 32):
            if found.value is None and found.key:
                break
            if (further := self.inside(found, key)) is None:
                raise ValueError(f"an item has no “{key[:60]}”")
            found = further
        return found

    def in_words(self, found: Found) -> str:
        """As the app would show it to the reader."""
        value, field = found.value, self.field_of(found) if found.is_as_stored else None
        if value is None:
            return ""
        if found.parts is not None or (isinstance(value, list) and not field):
            return ", ".join(filter(None, map(self.in_words, found.items)))
        if field and found.record and not field.type.is_instant:
            shown = [value] if field.multiple and not isinstance(value, list) else value
            with suppress(
                KeyError, TypeError, ValueError, ArithmeticError
            ):  # Its type has changed.
                return display_text(field, shown, found.record.get("labels"), self.formats) or ""
        if found.is_as_stored and found.currency and is_number(value):
            with suppress(ValueError):
                return self.money(value, found.currency)
        if found.label:
            return found.label
        if is_record(value):
            return as_text(value.get("title"))
        if not isinstance(value, str):
            return as_text(value)
        if not found.is_as_stored:
            return value
        if found.is_link and value in self._titles:
            return self._title(value)
        if value.startswith("usr_") and value in directory.people():
            return directory.name_of(value)
        moment = as_moment(value)
        return value if moment is None else self.when(moment)

    def _title(self, record_id: str) -> str:
        """All that are wanted so far are looked up together."""
        if self._titles[record_id] is None:
            wanted = [one for one, title in self._titles.items() if title is None]
            links = record_links(self.actor, wanted, with_trash=True)
            for one in wanted:
                self._titles[one] = links[one].title if one in links else "(not available)"
        return self._titles[record_id] or ""

    def money(self, amount: object, currency: str) -> str:
        code = currency_code(currency)
        unit = Decimal(1).scaleb(-currency_digits(code))
        return self.formats.amount(Decimal(str(amount)).quantize(unit, ROUND_HALF_UP), code)

    def when(self, moment: date) -> str:
        if not isinstance(moment, datetime):
            return self.formats.day(moment)
        return (self.formats.moment_with_zone if self.names_zone else self.formats.moment)(moment)

    def record(self, record_id: str) -> Record:
        """As it is now."""
        if record_id not in self.linked:
            try:
                access, row = read_record(self.actor, record_id, locking=self.locking)
            except NotFound:
                raise Invalid(
                    "A record that a reference leads through is gone, or hidden."
                ) from None
            presenter = presenter_for(access)
            presenter.note_read(self.actor, 1)
            self.linked[record_id] = codec.loads(codec.dumps(presenter.record(row._mapping)))
            self.followed[record_id] = {"title": self.linked[record_id]["title"]}
        return self.linked[record_id]

    def _of_person(self, user_id: str, key: str) -> Found | None:
        if (person := directory.people().get(user_id)) is None or key not in PERSON_KEYS:
            return None
        if key == "id" or (key == "email" and self.addressing):
            return Found(user_id)
        if key == "email":
            if not self.actor.can(PII):
                raise Forbidden(f"A person's address needs {PII}. Mail can go to the person.")
            activity.note_personal_read(self.actor, "user", user_id)
        return Found(getattr(person, key))


def _links_in(key: str, value: Any) -> list[str]:
    """Under a key such as `id` or `customer_id`, the id itself is what was asked for."""
    items = value if isinstance(value, list) else [value]
    are_ids = all(isinstance(one, str) and split_record_id(one) for one in items)
    return items if are_ids and not _ID_KEY.search(key) else []


def _of_totals(row: Mapping[str, Any], name: str, currencies: Mapping[str, str]) -> Found:
    currency = currencies.get(name) or currencies.get(re.sub("^(sum|avg|min|max)_", "", name))
    return Found(row[name], currency=as_text(currency), label=as_text(row.get(f"{name}_label")))


def read_record(actor: Actor, record_id: str, *, locking: bool) -> tuple[ModelAccess, Any]:
    access, row = access_record(actor, record_id, "read")
    if not locking:
        return access, row
    catalog.locked(access.model)  # Before its row, which is the order that writers take them in.
    if (current := access.fetch(row.id, lock=True)) is None or current.deleted_at is not None:
        raise NotFound(f"There is no record “{record_id}”.")
    return access, current


def is_record(value: object) -> bool:
    return (
        isinstance(value, dict)
        and isinstance(value.get("id"), str)
        and isinstance(value.get("data"), dict)
    )


def as_moment(value: object) -> date | None:
    """A day or an instant, where the value is one in the notation of our own results."""
    if isinstance(value, str):
        with suppress(ValueError):
            if _DAY.fullmatch(value):
                return date.fromisoformat(value)
            if _INSTANT.fullmatch(value) and 1 < int(value[:4]) < 9999:
                return datetime.fromisoformat(value)
    return None


def from_unix(value: object) -> datetime | None:
    """Many services send times as seconds since 1970, some of them as text."""
    text = as_text(value) if is_number(value) or isinstance(value, str) else ""
    whole = re.fullmatch(r"([0-9]{9,11})(\.[0-9]{1,9})?", text)
    if whole and int(whole[1]) in _UNIX_SECONDS:
        return datetime.fromtimestamp(int(whole[1]), UTC)
    return None


def derived(found: Found, value: Any) -> Found:
    """Another value of the same field."""
    return replace(found, value=value, parts=None, label=None)
