"""Results in the shapes that the cards' templates draw."""

from dataclasses import dataclass
from numbers import Number
from typing import Any

from myapp.core.web.urls import base_url

MAX_COLUMNS = 8
_BOOKKEEPING = {"id", "url", "model", "slug", "version", "createdAt", "updatedAt", "parentId"}
_BOOKKEEPING |= {"labels", "currencies", "nextCursor", "nextOffset", "notice", "titleField"}


@dataclass(frozen=True)
class Thing:
    """One object in the result of a tool of ours."""

    title: str | None
    url: str | None
    values: dict[str, Any]


@dataclass(frozen=True)
class ResultView:
    whole: Thing
    rows: list[Thing]
    columns: list[str]
    notice: str | None


def result_view(result: dict[str, Any]) -> ResultView:
    """A list in a result becomes a table, and the rest a list of values."""
    listed = next((key for key in ("items", "rows") if _is_table(result.get(key))), None)
    currencies = result.get("currencies")
    rows = [_thing({"currencies": currencies} | item) for item in result[listed]] if listed else []
    columns = list(dict.fromkeys(key for row in rows for key in row.values))[:MAX_COLUMNS]
    whole = _thing({key: value for key, value in result.items() if key != listed})
    return ResultView(whole, rows, columns, result.get("notice"))


def _is_table(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(row, dict) for row in value)


def _thing(item: dict[str, Any]) -> Thing:
    title = next((item[key] for key in ("title", "name", "label") if item.get(key)), None)
    labels = item["labels"] if isinstance(item.get("labels"), dict) else {}
    values = {key: value for key, value in item.items() if key not in _BOOKKEEPING}
    if isinstance(values.get("data"), dict):
        values = values.pop("data") | values
    if isinstance(currencies := item.get("currencies"), dict):
        for key in currencies.keys() & values.keys():
            if isinstance(values[key], Number):
                values[key] = f"{values[key]:,} {currencies[key]}"

    def named(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(named, value))
        return labels.get(value, value) if isinstance(value, str) else value

    url = str(item.get("url"))
    return Thing(
        title and str(title),
        url if url.startswith(base_url() + "/") else None,
        {key: named(value) for key, value in values.items() if value not in (None, title)},
    )
