"""A value of one type, as another type would be sent it."""

from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from typing import Any

from myapp.core.util.formats import Formats
from myapp.data.types.base import Field, Labels, Stored


def portable(old: Field, new: Field, stored: Stored, labels: Labels, formats: Formats) -> Any:
    """`labels` has the names of a reference's ids. Those that it lacks are left out."""
    source, wanted = old.type, new.type
    if source.is_reference and source is wanted and not source.has_target:
        return stored
    if source.is_reference:
        return _listed(new, [labels[one] for one in source.ids(stored) if one in labels], "; ")
    shown = source.show(old, stored, labels)
    if source.is_list:
        return _listed(new, shown, "; " if any("," in item for item in shown) else ", ")
    if source.is_instant and not wanted.is_instant:
        return _on_the_clock(source.local(shown, formats.timezone), day_only=wanted.is_day)
    if source.is_yes_or_no:
        return int(shown) if wanted.is_number else source.text(old, shown, labels, formats)
    if source.is_number and not wanted.is_number:
        return f"{Decimal(str(shown)).normalize():f}"
    return [shown] if source.has_choices and wanted.is_list else shown


def cautions(old: Field, new: Field, timezone: str) -> Iterator[str]:
    """What changes even in the values that convert."""
    source, wanted = old.type, new.type
    if source.is_instant and wanted.is_day:
        yield f"Times of day are dropped. Each date is the one in {timezone}."
    elif source.is_instant and not wanted.is_instant:
        yield f"Times are written as they are in {timezone}."
    elif source.is_day and wanted.is_instant:
        yield f"Each date becomes its midnight in {timezone}."
    elif wanted.is_instant and not source.is_instant:
        yield f"A time that names no zone is taken to be in {timezone}."
    if old.currency and new.currency and old.currency != new.currency:
        yield f"Amounts are not exchanged: 100 {old.currency} becomes 100 {new.currency}."
    elif old.currency and not new.currency:
        yield f"Amounts lose their currency, {old.currency}."
    if source.has_target and not wanted.has_target:
        yield (
            "Links become their records’ titles, also where those are in the trash, "
            "and show to everyone who sees this field."
        )


def _listed(new: Field, items: list[str], separator: str) -> list[str] | str:
    return items if new.type.is_list else separator.join(items)


def _on_the_clock(moment: Any, *, day_only: bool) -> str:
    local: datetime = moment
    if day_only:
        return local.date().isoformat()
    return local.isoformat(" ", "auto" if local.second or local.microsecond else "minutes")
