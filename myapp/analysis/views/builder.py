"""A summary as its address has it, and the lists that its page offers."""

from dataclasses import dataclass
from functools import cached_property

from flask import request

from myapp.analysis.questions.summaries import Summary
from myapp.analysis.questions.summary_parts import OF_NUMBERS, Grouping, Measure, fits, summary_path
from myapp.data.access import ModelAccess
from myapp.data.forms.listing import DEFAULT_COLUMNS, PAGE_SIZE, Listing
from myapp.data.operations.reads import list_records
from myapp.data.query.offered_paths import value_paths
from myapp.data.query.paths import hops_of, leaf_of
from myapp.data.types.base import Field

# No field has this key.
NONE = "-"
# Values repeat when at most this share of them are different.
_REPEATING = 0.75


@dataclass
class Builder:
    listing: Listing

    @property
    def access(self) -> ModelAccess:
        return self.listing.access

    def summary(self) -> Summary:
        op, _, of = self.chosen["metric"].partition(":")
        times = self._path(self.chosen["times"], "times") if op in OF_NUMBERS else None
        named = dict.fromkeys(self.chosen[name] for name in ("groupBy", "series"))
        groupings = [
            Grouping(path, period)
            for name, _, period in (one.partition(":") for one in named)
            if (path := self._path(name, "groupBy"))
        ]
        return Summary(
            self.access,
            self.listing.state,
            Measure(op, self._path(of, "metric"), times),
            groupings,
            self._path(self.chosen["dateField"], "dateField"),
        )

    @cached_property
    def chosen(self) -> dict[str, str]:
        sent = request.args
        grouping = sent.get("groupBy") or self._telling_grouping()
        # The date that it groups by, or else the nearest that people have entered.
        by_date = [name for name in (grouping.partition(":")[0],) if name in self.dates]
        entered = [p.key for p in self._paths if p.type.periods and leaf_of(p).id]
        return {
            "metric": sent.get("metric") or "count",
            "times": sent.get("times") or NONE,
            "groupBy": grouping,
            "series": sent.get("series") or NONE,
            "dateField": sent.get("dateField") or [*by_date, *entered, *self.dates, NONE][0],
        }

    @cached_property
    def metrics(self) -> dict[str, str]:
        measures = [Measure()]
        measures += [Measure(op, p) for p in self._paths for op in OF_NUMBERS if fits(op, p)]
        measures += [
            Measure("distinct", path)
            for path in self._paths
            if fits("distinct", path) and (path.type.is_reference or not hops_of(path))
        ]
        return {measure.key: measure.label for measure in measures}

    @property
    def factors(self) -> dict[str, str]:
        takes_one = self.chosen["metric"].partition(":")[0] in OF_NUMBERS
        return {p.key: f"× {p.label}" for p in self._paths if takes_one and p.type.is_number}

    @cached_property
    def groupings(self) -> dict[str, str]:
        groupings = (
            Grouping(path, period)
            for path in self._paths
            if path.type.groupable
            for period in path.type.periods or ("",)
        )
        return {grouping.key: grouping.label for grouping in groupings}

    @cached_property
    def dates(self) -> dict[str, str]:
        return {path.key: path.label for path in self._paths if path.type.periods}

    @cached_property
    def _paths(self) -> list[Field]:
        return [*self.listing.fields, *value_paths(self.access)]

    def _path(self, name: str, argument: str) -> Field | None:
        return None if name in ("", NONE) else summary_path(self.access, name, argument)

    def _telling_grouping(self) -> str:
        """A field with choices, or else the first whose values repeat in the latest records."""
        fields = [field for field in self.access.fields if field.key in self.groupings]
        if chosen := next((field for field in fields if field.type.has_choices), None):
            return chosen.key
        wanted = {"fields": [field.key for field in fields[:DEFAULT_COLUMNS]], "limit": PAGE_SIZE}
        sample = list_records(
            self.access.actor, {"key": self.access.model.key, "count": False, **wanted}
        )
        for field in fields[:DEFAULT_COLUMNS]:
            values = [str(record["data"].get(field.key)) for record in sample.items]
            if 1 < len(set(values)) <= len(values) * _REPEATING:
                return field.key
        return fields[0].key if fields else next(iter(self.groupings), NONE)
