"""What a form was drawn from, so that one left open cannot take back a change made since.

The page carries a digest of each stored value. That tells what the person changed from what
someone else did. `Form` does this by itself; a form written by hand gives `form_tag` its `stored`.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qs, urlencode

from flask import g, request

from myapp.core.util.ids import digest

BASELINE_INPUT = "baseline"

_LINE_BREAK = re.compile(r"\r\n?")


def baseline_of(stored: Mapping[str, Any]) -> str:
    """The hidden input's value. The values are texts, numbers, booleans or lists of texts."""
    return urlencode({name: sorted(_digests(value)) for name, value in stored.items()}, doseq=True)


@dataclass(frozen=True)
class Baseline:
    digests: Mapping[str, list[str]]

    @classmethod
    def sent(cls) -> "Baseline | None":
        text = request.form.get(BASELINE_INPUT)
        return None if text is None else cls(parse_qs(text))

    def differs(self, name: str, value: Any) -> bool:
        return _digests(value) != set(self.digests.get(name, ()))

    def clashes(self, name: str, stored: Any, typed: Any) -> bool:
        """Whether both changed it, in different ways. Ticks in a list never clash."""
        both = self.differs(name, stored) and self.differs(name, typed)
        return both and not isinstance(typed, list) and _digests(stored) != _digests(typed)

    def merged(self, name: str, stored: Any, typed: Any) -> Any:
        """The stored value, with the person's change if they made one."""
        if not isinstance(typed, list):
            return typed if self.differs(name, typed) else stored
        was = set(self.digests.get(name, ()))
        removed = was - _digests(typed)
        kept = [one for one in stored or () if _digest(one) not in removed]
        return kept + [one for one in typed if _digest(one) not in was and one not in kept]


def is_stale(stored: Mapping[str, Any]) -> bool:
    """Whether any of these values has changed since the submitted form was drawn."""
    g.relies_on_stored_values = True
    baseline = Baseline.sent()
    return baseline is not None and any(baseline.differs(*pair) for pair in stored.items())


def with_changes(stored: Mapping[str, Any], typed: Mapping[str, Any]) -> dict[str, Any]:
    """What to save so that only the person's own changes are made, where values are independent."""
    g.relies_on_stored_values = True
    if (baseline := Baseline.sent()) is None:
        return dict(typed)
    return {name: baseline.merged(name, stored[name], value) for name, value in typed.items()}


def relies_on_stored_values() -> bool:
    """Whether what this request saves was decided by comparing its form with stored values."""
    return "relies_on_stored_values" in g


def _digests(value: Any) -> set[str]:
    parts = value if isinstance(value, list | tuple | set | frozenset) else [value]
    return {_digest(one) for one in parts if one is not None and one is not False and one != ""}


def _digest(value: Any) -> str:
    return digest(_LINE_BREAK.sub("\n", str(value)))[:10]
