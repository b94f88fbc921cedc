"""A year of activity. All that seeding has logged so far comes before it, where it is hardest to find."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from sqlalchemy import update

from benchmarks.wide.seeding.bulk import Known, insert_all, moments, rows_of
from benchmarks.wide.sizes import Size
from myapp.core.audit.activity import DENIED, Activity
from myapp.core.db import db
from myapp.core.db.paging import encode_cursor
from myapp.core.db.transactions import transaction
from myapp.core.util import clock
from tests.support.workspace import Workspace

_CHANNELS = ["web"] * 3 + ["api", "mcp", "assistant", "automation"]


def seed(ws: Workspace, size: Size, known: Known) -> Known:
    with ws.context(), transaction():
        change = rows_of(Activity, subject_id=known["deal"])[-1]
        entry = change.pop("id")
        db.session.execute(update(Activity).values(at=clock.now() - timedelta(days=366)))
        insert_all(Activity, _entries(change, size.activity, known))
    today = clock.now().date()
    return {
        "entry": entry,
        "halfway_back": encode_cursor([size.activity // 2]),
        "ten_months_ago": str(today - timedelta(days=300)),
        "last_week": str(today - timedelta(days=7)),
    }


def _entries(change: dict[str, Any], count: int, known: Known) -> Iterator[dict[str, Any]]:
    """The admin makes a fifth of the changes, all in the browser."""
    deals, others = known["some_deals"], known["users"][1:]
    rare = {"channel": "cli", "client": "Rare", "action": DENIED, "subject_type": "attempt"}
    for number, at in enumerate(moments(count)):
        by_admin = number % 5 == 0
        channel = "web" if by_admin else _CHANNELS[number // 50 % len(_CHANNELS)]
        row = change | {
            "at": at,
            "subject_id": deals[number % len(deals)],
            "user_id": known["admin"] if by_admin else others[number // 5 % len(others)],
            "channel": channel,
            "client": None if channel == "web" else f"Client {number % 20}",
            "change_id": f"chg_{number:021x}",
            "version": 1,
        }
        yield row | rare if number < 10 else row
