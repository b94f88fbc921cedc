"""Abbreviations of time zones, such as EST, as the time zone database uses them."""

import re
from collections import defaultdict
from datetime import datetime
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

# After a time of day, perhaps in brackets.
ABBREVIATION = re.compile(r"(?:(?<=:\d\d)|(?<=[AaPp][Mm])) \(?(?![AP]M)([A-Z]{3,4})\)?$")


def offsets_of(abbreviation: str) -> list[str]:
    """Each meaning, like -05:00. CST has three."""
    if abbreviation in ("UTC", "GMT"):
        return ["+00:00"]
    return sorted(_meanings().get(abbreviation, ()))


@cache
def _meanings() -> dict[str, set[str]]:
    meanings = defaultdict(set)
    for zone in map(ZoneInfo, available_timezones()):
        for month in (1, 7):
            moment = datetime(2025, month, 15, tzinfo=zone)
            meanings[f"{moment:%Z}"].add(moment.isoformat()[-6:])
    return meanings
