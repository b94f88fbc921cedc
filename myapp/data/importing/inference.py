"""The type of a column, from all of its values. In doubt it is text, which damages nothing."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from decimal import Decimal
from itertools import filterfalse, islice

from babel.numbers import is_currency

from myapp.core.actor import Actor
from myapp.core.errors import quoted
from myapp.core.search.terms import fold
from myapp.core.util import money
from myapp.data.importing.formats.cells import Cell, NumbersInText, cell_text, is_blank
from myapp.data.importing.formats.number_formats import NumberFormat, currencies
from myapp.data.importing.personal import VALUES_CHECKED, personal_by_values
from myapp.data.importing.schemas import Example, Finding
from myapp.data.importing.tallies import SAFE_DIGITS, DateTally, NumberTally, is_date, is_number
from myapp.data.names import field_key
from myapp.data.parsing.notation import CURRENCY_SIGNS, DecimalMark, serial_date
from myapp.data.types import FIELD_TYPES
from myapp.data.types.base import Context, Field
from myapp.data.types.boolean import FALSE_WORDS, TRUE_WORDS
from myapp.data.types.choices import MAX_CHOICE_LENGTH, MAX_CHOICES, as_list
from myapp.data.types.numbers import DEFAULT_DECIMALS, MAX_DECIMALS
from myapp.data.types.text import MAX_TEXT_BYTES

SAMPLES = 5
LAST_SAMPLES = 3
_MARKERS = ("NULL", "null", "\\N", "N/A", "n/a", "#N/A", "NaN")
# A select refuses new values, so it is inferred only where the set looks closed.
MAX_INFERRED_CHOICES = 12
MIN_ROWS_FOR_SELECT = 20
MIN_REPEATS = 5

_CONTACTS = {"email": "email addresses", "phone": "phone numbers"}
_EMAIL = re.compile(r"[\w+-]@[\w-]+\.\w")
_PHONE = re.compile(r"(\D{0,3}\d){6,20}\D*")
_SURELY_PHONE = re.compile(r"\+[1-9]([ ().-]{0,2}\d){7,14}|(\(\d{3}\) ?|\d{3}-)\d{3}-\d{4}")
_SHORT_DATE = re.compile(r"\d\d?[-.]\d\d?[-.]\d\d")
_WEB_ADDRESS = re.compile(r"https?://\S+")


def _named(words: str) -> re.Pattern[str]:
    return re.compile(rf"(^|_)({words})\d*(_|$)")


_EMAIL_NAME = _named("e_?mail(address)?|mail|courriel|correo")
_PHONE_NAME = _named(r"\w*phone\w*|tel|tele?fon\w*|mobile?|cell|fax|handy|whatsapp")
_POSTCODE_NAME = _named("zip|zipcode|postcode|postal|plz")
_CODE_NAME = re.compile(
    r"(^|_)(id|code|sku|ref|version|section|isbn|ip)$|_(no|nr|number)$|referen(ce|tie|z)$"
)
_DATE_NAME = _named("date|day|datum|fecha|due|at|on|joined|created|updated|born")
_OPEN_SET_NAME = _named("name|title|city|town|state|country|company|address|notes?|comments?")


class Profile:
    """Takes a column a batch at a time. Its counts are of each batch's distinct values."""

    def __init__(
        self, name: str, numbers_in_text: NumbersInText, formats: Collection[NumberFormat] = ()
    ) -> None:
        self._formats = formats
        self.name, self._key = name, field_key(name)
        self._numbers_in_text = numbers_in_text
        self.count = 0
        self._samples: list[str] = []
        self._last_samples: list[str] = []
        self._variety: float | None = None
        self.markers: set[str] = set()
        # The first few, which depend on the encoding.
        self.non_ascii: list[str] = []
        self._first_values: list[str] = []
        # None once there are too many to be choices.
        self._values: Counter[Cell] | None = Counter()
        self._items: dict[str, None] | None = {}
        self._numbers, self._dates = NumberTally(), DateTally()
        self._emails = self._phones = self._number_cells = self._lists = 0
        self._is_long = self._has_several_items = False
        # The types that every value so far would be kept by.
        self._fitting = {"email", "phone", "url"}
        self._examples: dict[str, Example] = {}

    def add(self, numbers: Sequence[int], cells: Sequence[Cell]) -> None:
        counts = Counter(cells)
        texts = [cell for cell in counts if type(cell) is str and cell.strip()]
        marked = [cell for cell in counts if type(cell) is Decimal]
        lists = [cell for cell in counts if type(cell) is tuple]
        self.count += len(texts) + len(marked) + len(lists)
        self._number_cells += len(marked)
        self._lists += len(lists)
        self._samples += [cell_text(cell)[:200] for cell in cells[: SAMPLES - len(self._samples)]]
        last = [cell_text(cell)[:200] for cell in cells[-LAST_SAMPLES:]]
        self._last_samples = (self._last_samples + last)[-LAST_SAMPLES:]
        if self._variety is None and cells:
            self._variety = self.count / len(cells)
        self.markers.update(marker for marker in _MARKERS if marker in counts)
        if not self.non_ascii:
            self.non_ascii = list(islice(filterfalse(str.isascii, texts), SAMPLES))
        if "unrounded" not in self._examples and (number := self._unrounded(marked)):
            self._examples["unrounded"] = Example(
                row=numbers[cells.index(number)], text=f"{number:f}"
            )
        room = VALUES_CHECKED - len(self._first_values)
        self._first_values += [cell_text(cell)[:200] for cell in (texts + marked)[:room]]
        self._numbers.add_texts(texts)
        self._numbers.add_numbers(marked)
        self._dates.add_texts(texts)
        self._add_choices(counts)
        self._add_contacts(texts + list(map(cell_text, marked + lists)))
        for purpose, text in self._new_examples(texts).items():
            self._examples[purpose] = Example(row=numbers[cells.index(text)], text=text[:200])

    @property
    def has_ranges(self) -> bool:
        return self._dates.has_ranges

    @property
    def _shown_places(self) -> int | None:
        places = {one.places for one in self._formats}
        return max(filter(None, places), default=0) if places and None not in places else None

    def _unrounded(self, numbers: Sequence[Decimal]) -> Decimal | None:
        if (places := self._shown_places) is None:
            return None
        return next(
            (n for n in numbers if n != n.scaleb(places).to_integral().scaleb(-places)), None
        )

    def _new_examples(self, texts: Sequence[str]) -> dict[str, str]:
        candidates = {
            "unclear number": filter(None, [self._numbers.unclear]),
            "unclear date": filter(None, [self._dates.unclear]),
            "numbers": (t for t in texts if self._numbers.count < self.count and not is_number(t)),
            "dates": (t for t in texts if self._dates.count < self.count and not is_date(t)),
        }
        return {
            purpose: text
            for purpose, found in candidates.items()
            if purpose not in self._examples and (text := next(found, None))
        }

    def _add_choices(self, counts: Counter[Cell]) -> None:
        if self._values is not None:
            self._values.update({cell: n for cell, n in counts.items() if not is_blank(cell)})
            self._values = self._values if len(self._values) <= MAX_CHOICES else None
        for cell in counts:
            if self._items is None:
                break
            items = _items(cell)
            self._items.update(dict.fromkeys(items))
            if (
                len(self._items) > MAX_CHOICES
                or max(map(len, items), default=0) > MAX_CHOICE_LENGTH
            ):
                self._items = None

    def _add_contacts(self, texts: Sequence[str]) -> None:
        joined = "".join(texts)
        self._has_several_items = self._has_several_items or ";" in joined
        self._is_long = self._is_long or "\n" in joined or "\r" in joined or _too_long(texts)
        if "@" in joined:
            self._emails += len(list(filter(_EMAIL.search, texts)))
        phone = _PHONE if _PHONE_NAME.search(self._key) else _SURELY_PHONE
        self._phones += len(list(filter(phone.fullmatch, texts)))
        if self._phones * 2 < self.count:
            self._fitting.discard("phone")
        if not all(map(_WEB_ADDRESS.fullmatch, texts)):
            self._fitting.discard("url")
        self._fitting = {name for name in self._fitting if _all_parse(name, texts)}

    def proven_marks(self) -> set[DecimalMark]:
        is_numeric = self._numbers.count == self.count and not self._is_code()
        return self._numbers.marks if is_numeric else set()

    def finding(self, file_marks: Collection[DecimalMark] = ()) -> Finding:
        found = Finding(
            name=self.name,
            samples=self._samples,
            last_samples=self._last_samples,
            variety=self._variety or 0,
            formatted_as=min(signs) if len(signs := currencies(self._formats)) == 1 else None,
            unrounded=self._examples.get("unrounded"),
            zones=sorted(self._dates.zones),
            values=_as_choices([cell_text(cell).strip() for cell in self._values or ()]),
            items=_as_choices(self._items or ()),
            has_several_items=self._has_several_items or bool(self._lists),
            marks=sorted(self._numbers.marks or file_marks),
            unclear_number=self._examples.get("unclear number"),
            orders=sorted(self._dates.orders),
            unclear_date=self._examples.get("unclear date"),
        )
        if self._dates.furthest:
            found.short_year = (self._dates.furthest, self._dates.furthest_year)
        found.seems_to_hold = personal_by_values(self.name, self._first_values)
        if found.seems_to_hold:  # Its digits are no quantity, and may look like a phone's.
            found.type = self._text_type
        elif self._holds_emails() or self._holds_phones():
            contact = "email" if self._holds_emails() else "phone"
            found.seems_to_hold = _CONTACTS[contact]
            found.type = contact if contact in self._fitting else self._text_type
        else:
            found.type = self._type(found)
        found.personal = found.seems_to_hold is not None
        return found

    def _holds_emails(self) -> bool:
        if _EMAIL_NAME.search(self._key) and (self._emails or not self.count):
            return True
        return self._emails * 2 >= max(self.count, 1)

    def _holds_phones(self) -> bool:
        if _PHONE_NAME.search(self._key):
            return self._phones * 4 >= self.count > self._dates.count or not self.count
        return self._phones * 5 >= max(self.count, 1) * 4

    @property
    def _text_type(self) -> str:
        return "long_text" if self._is_long else "text"

    def _type(self, found: Finding) -> str:
        text = self._text_type
        if not self.count:
            return text
        if self._lists == self.count and found.items:
            return "multi_select"
        if self._numbers.count == self.count:
            return self._number_type(found) or text
        if self._dates.count == self.count:
            return "datetime" if self._dates.has_times else "date"
        if len(signs := currencies(self._formats)) > 1:
            found.note = f"It mixes {' and '.join(sorted(signs))}."
            return text
        if self._is_boolean(found.values):
            return "boolean"
        if "url" in self._fitting:
            return "url"
        if _DATE_NAME.search(self._key) and all(map(_SHORT_DATE.fullmatch, self._first_values)):
            found.note = "If these are dates, and no version numbers, give it the type date."
            return text
        numbers = 0 if _POSTCODE_NAME.search(self._key) else self._numbers.count
        for kind, count in (("numbers", numbers), ("dates", self._dates.count)):
            if count * 2 >= self.count and (odd := self._examples.get(kind)):
                found.note = f"It has {kind}, but row {odd.row} has {quoted(odd.text)}."
                return text
        return "select" if not self._is_long and self._is_closed_set(found.values) else text

    def _is_code(self) -> bool:
        is_punctuated = _CODE_NAME.search(self._key) and not self._numbers.only_digits
        return bool(self._numbers.has_code or is_punctuated or _POSTCODE_NAME.search(self._key))

    def _number_type(self, found: Finding) -> str | None:
        numbers = self._numbers
        size = numbers.size(found.marks)
        if self._is_code() or any(one.width for one in self._formats):
            return None
        if not self._number_cells and self._numbers_in_text != "any":
            is_amount = size.has_mark or numbers.signs or numbers.marks or numbers.unclear
            if self._numbers_in_text == "none" or not is_amount:
                found.note = "Its numbers are stored as text in the file."
                return None
        if len(numbers.marks) > 1 or len(numbers.signs) > 1:
            found.note = "Its numbers mix decimal marks or currencies."
            return None
        if "%" in numbers.signs and numbers.has_bare:
            found.note = "Only some of its numbers are percentages."
            return None
        shown_as_shares = bool(self._formats) and all(one.is_percent for one in self._formats)
        found.percent = "%" in numbers.signs or shown_as_shares
        signs = numbers.signs - {"%"} or set(filter(None, [found.formatted_as]))
        if _DATE_NAME.search(self._key) and all(map(serial_date, filter(None, self._samples))):
            found.note = "If these are a spreadsheet's day numbers, give it the type date."
        if not (size.has_mark or signs or found.percent or self._shown_places):
            limit = money.MAX_DIGITS if self._number_cells else SAFE_DIGITS
            return "integer" if size.whole <= limit else None
        room = money.MAX_DIGITS - size.whole
        if size.places > min(room, MAX_DECIMALS):
            return "number" if numbers.fits_floats else None
        found.decimals = max(size.places, min(DEFAULT_DECIMALS, room - 1))
        if self._shown_places and not found.unrounded:
            found.decimals = max(size.places, min(self._shown_places, MAX_DECIMALS, room))
        for sign in signs:
            currency = CURRENCY_SIGNS.get(sign, sign if is_currency(sign) else None)
            if currency and size.places <= money.currency_digits(currency) <= room:
                found.currency = currency
            elif currency:
                found.note = f"It is in {currency}, but has more places than that money keeps."
                if sign in numbers.signs and sign == currency:  # Only money is read with a code.
                    return None
            else:
                found.note = f"The sign {sign} is dropped. Name a currency to make it money."
        return "decimal"

    def _is_boolean(self, values: Collection[str]) -> bool:
        words = set(map(fold, values))
        # On its own, NO may well be Norway.
        return bool(words) and words <= TRUE_WORDS | FALSE_WORDS and words != {"no"}

    def _is_closed_set(self, values: Collection[str]) -> bool:
        counts = self._values or Counter()
        return (
            2 <= len(values) <= MAX_INFERRED_CHOICES
            and set(values) == set(counts)
            and counts.total() >= max(MIN_ROWS_FOR_SELECT, MIN_REPEATS * len(values))
            and min(counts.values()) > 1
            and max(map(len, values)) <= 30
            and not _OPEN_SET_NAME.search(self._key)
        )


def _items(cell: Cell) -> list[str]:
    try:
        listed = as_list(list(cell) if isinstance(cell, tuple) else cell_text(cell))
    except (ValueError, RecursionError):
        listed = [cell]
    return [str(item).strip() for item in listed]


def _as_choices(texts: Collection[str]) -> list[str]:
    """In order of appearance, each in the letter case that it first had."""
    if max(map(len, texts), default=0) > MAX_CHOICE_LENGTH:
        return []
    first: dict[str, str] = {}
    for text in texts:
        first.setdefault(text.casefold(), text)
    return list(first.values())


def _too_long(texts: Sequence[str]) -> bool:
    if max(map(len, texts), default=0) * 4 <= MAX_TEXT_BYTES:
        return False
    return any(len(text.encode(errors="replace")) > MAX_TEXT_BYTES for text in texts)


def _all_parse(type_name: str, texts: Sequence[str]) -> bool:
    field, context = Field("", "", FIELD_TYPES[type_name]), Context(Actor("cli"))
    try:
        return all(field.type.parse(field, text, context) for text in texts)
    except ValueError:
        return False
