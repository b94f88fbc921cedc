"""How a table is laid out. An address names its fields by key, and a saved view by column."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from myapp.data.grid.columns import NO_TOTAL, TOTALS

MIN_WIDTH, MAX_WIDTH = 48, 1200
MAX_FROZEN = 6


@dataclass(frozen=True)
class GridLayout:
    grouped: str | None = None
    # How many columns stay in view while the rest scroll sideways.
    frozen: int = 1
    # In pixels.
    widths: Mapping[str, int] = field(default_factory=dict)
    # The figure under a column, where one was chosen.
    totals: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def from_query(cls, query: Mapping[str, str]) -> "GridLayout":
        """What makes no sense is left at its default, so that a damaged link still opens."""
        widths = {name: _whole(text) for name, text in _pairs(query.get("widths")).items()}
        totals, frozen = _pairs(query.get("totals")), _whole(query.get("frozen", ""))
        return cls(
            query.get("grouped") or None,
            1 if frozen is None else min(frozen, MAX_FROZEN),
            {name: max(MIN_WIDTH, min(px, MAX_WIDTH)) for name, px in widths.items() if px},
            {name: op for name, op in totals.items() if op in (*TOTALS, NO_TOTAL)},
        )

    @property
    def query(self) -> dict[str, str]:
        query = {
            "grouped": self.grouped,
            "frozen": None if self.frozen == 1 else str(self.frozen),
            "widths": _joined(self.widths),
            "totals": _joined(self.totals),
        }
        return {name: value for name, value in query.items() if value}

    @property
    def names(self) -> list[str]:
        return list(filter(None, (self.grouped, *self.widths, *self.totals)))

    def renamed(self, rename: Callable[[str], str | None]) -> "GridLayout":
        """With other names for its fields, and without those that get None."""
        return GridLayout(
            self.grouped and rename(self.grouped),
            self.frozen,
            {new: width for old, width in self.widths.items() if (new := rename(old))},
            {new: op for old, op in self.totals.items() if (new := rename(old))},
        )


def _whole(text: str) -> int | None:
    return int(text) if text.isdecimal() and len(text) < 6 else None


def _pairs(text: str | None) -> dict[str, str]:
    return dict(pair.partition(":")[::2] for pair in (text or "").split(",") if pair)


def _joined(values: Mapping[str, object]) -> str:
    return ",".join(f"{name}:{values[name]}" for name in sorted(values))
