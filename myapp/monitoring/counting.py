"""Counts requests and tool calls from the lines of the log, and adds them up in the database.

So any one server gives the figures of all servers and workers, and a restart resets nothing.
"""

import threading
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from math import inf
from typing import Any

from sqlalchemy.dialects import postgresql, sqlite

from myapp.core.audit.logs import Line
from myapp.core.db import db, on_sqlite
from myapp.core.db.transactions import transaction
from myapp.core.registry import registry
from myapp.core.util import codec
from myapp.monitoring.models import Total

BUCKETS_MS = (1, 5, 25, 100, 500, 2500, 10_000, inf)

# A name, and then the values of its labels.
Series = tuple[Any, ...]

_lock = threading.Lock()
_unsaved = defaultdict[Series, float](float)


def count(lines: Sequence[Line]) -> None:
    with _lock:
        for line in lines:
            if route := line.get("route"):
                _unsaved["requests", line["method"], route, line["status"]] += 1
                _unsaved["request_bucket", route, bisect_left(BUCKETS_MS, line["ms"])] += 1
                _unsaved["request_ms", route] += line["ms"]
            if tool := line.get("tool"):
                _unsaved["tool_calls", tool, line["channel"], line["outcome"]] += 1
                _unsaved["tool_ms", tool] += line["tool_ms"]


def save_counts() -> None:
    """What cannot be saved now, as while the database is away, is kept for the next time."""
    with _lock:
        taken = dict(_unsaved)
        _unsaved.clear()
    try:
        if taken:
            _add_to_totals(taken)
    except BaseException:
        with _lock:
            for series, amount in taken.items():
                _unsaved[series] += amount
        raise


def _add_to_totals(amounts: dict[Series, float]) -> None:
    merged = defaultdict[tuple[str, str], float](float)
    for (name, first, *others), amount in amounts.items():
        # Other servers name their own tools, so there is no end to those names.
        is_foreign = name.startswith("tool") and first not in registry().tools
        merged[name, codec.dumps(["other" if is_foreign else first, *others])] += amount
    insert = (sqlite if on_sqlite() else postgresql).insert(Total)
    add = insert.on_conflict_do_update(
        index_elements=[Total.name, Total.labels],
        set_={"value": Total.value + insert.excluded.value},
    )
    # In one order, so that two processes cannot deadlock.
    rows = [{"name": key[0], "labels": key[1], "value": merged[key]} for key in sorted(merged)]
    with transaction(wait=False):
        db.session.connection().execute(add, rows)
