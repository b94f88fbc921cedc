"""A summary as its address has it, and the lists that its page offers."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from flask import request

from myapp.analysis.questions.paths import Path, linked_models, offered_paths, path_named
from myapp.analysis.questions.summaries import Filter, Summary
from myapp.analysis.questions.summary_parts import OF_NUMBERS, Grouping, Measure, fits
from myapp.data.access import ModelAccess
from myapp.data.forms.conditions import read_typed_filter
from myapp.data.forms.listing import DEFAULT_COLUMNS, PAGE_SIZE, Listing
from myapp.data.operations.reads import list_records
from myapp.data.schemas import ListRecords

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
            Filter(Path(), self.access, self.listing.state),
            Measure(op, self._path(of, "metric"), times),
            groupings,
            self.linked_filters,
            self._path(self.chosen["dateField"], "dateField"),
        )

    @cached_property
    def chosen(self) -> dict[str, str]:
        sent = request.args
        grouping = sent.get("groupBy") or self._telling_grouping()
        # The date that it groups by, or else the nearest that people have entered.
        by_date = [name for name in (grouping.partition(":")[0],) if name in self.dates]
        entered = [p.key for p in self._paths if p.field.type.periods and p.field.id]
        return {
            "metric": sent.get("metric") or "count",
            "times": sent.get("times") or NONE,
            "groupBy": grouping,
            "series": sent.get("series") or NONE,
            "dateField": sent.get("dateField") or [*by_date, *entered, *self.dates, NONE][0],
        }

    @cached_property
    def linked_filters(self) -> list[Filter]:
        """From `filter.customer` and `match.customer`. One that has just been chosen is empty."""
        sent, filters = request.args, []
        names = [name.removeprefix("filter.") for name in sent if name.startswith("filter.")]
        for name in filter(None, dict.fromkeys([*names, sent.get("link")])):
            links = path_named(self.access, name, "filter")
            access = links.target()
            given = {part: sent.get(f"{part}.{name}") for part in ("filter", "match")}
            state = ListRecords.parse({"key": access.model.key, **given})
            read_typed_filter(access, state, sent.get(f"typed.{name}"))
            filters.append(Filter(links, access, state))
        return filters

    @property
    def linked_listings(self) -> Iterator[tuple[Path, Listing]]:
        return ((one.links, Listing(one.access, one.state)) for one in self.linked_filters)

    @cached_property
    def metrics(self) -> dict[str, str]:
        measures = [Measure()]
        measures += [Measure(op, p) for p in self._paths for op in OF_NUMBERS if fits(op, p.field)]
        measures += [
            Measure("distinct", path)
            for path in self._paths
            if fits("distinct", path.field)
            and (path.field.type.is_reference or not path.links.steps)
        ]
        return {measure.key: measure.label for measure in measures}

    @property
    def factors(self) -> dict[str, str]:
        takes_one = self.chosen["metric"].partition(":")[0] in OF_NUMBERS
        return {p.key: f"× {p.label}" for p in self._paths if takes_one and p.field.type.is_number}

    @cached_property
    def groupings(self) -> dict[str, str]:
        groupings = (
            Grouping(path, period)
            for path in self._paths
            if path.field.type.groupable
            for period in path.field.type.periods or ("",)
        )
        return {grouping.key: grouping.label for grouping in groupings}

    @cached_property
    def dates(self) -> dict[str, str]:
        return {path.key: path.label for path in self._paths if path.field.type.periods}

    @property
    def links(self) -> dict[str, str]:
        return {path.key: path.label for path, _ in linked_models(self.access)[1:]}

    @cached_property
    def _paths(self) -> list[Path]:
        return list(offered_paths(self.access))

    def _path(self, name: str, argument: str) -> Path | None:
        return None if name in ("", NONE) else path_named(self.access, name, argument)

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
