"""Reading and writing records."""

from typing import Any
from urllib.parse import quote

from benchmarks.wide.case import Case, as_admin, get, mcp, post, set_up, submit, tool
from benchmarks.wide.seeding.people import RULED
from benchmarks.wide.seeding.records import ASSET_KEYS
from myapp.accounts.actors import host_actor
from myapp.core.db.paging import decode_cursor, encode_cursor
from myapp.core.util import codec
from myapp.data.operations.reads import get_record, list_records
from myapp.data.types.dates import to_micros

_API = "/api/v1/models/deals"
_RECORD = r"rec_\w+"


def addresses(known: dict[str, Any]) -> dict[str, str]:
    """Query arguments that would make a case's name too long to read."""
    conditions = {
        "won": {"field": "stage", "value": "won"},
        "tagged": {"field": "tags", "value": "urgent"},
        "of_company": {"field": "company", "value": known["company"]},
        "no_partner": {"field": "partners", "op": "empty"},
        "has_partner": {"field": "partners", "op": "present"},
        "mine": {"field": "owner", "value": "@me"},
        "overdue": {"field": "due", "op": "lt", "value": "@today"},
        "rare_text": {"field": "name", "op": "contains", "value": "al 777"},
        "by_path": {"field": "company.owner", "value": "@me"},
        "sum": {"op": "sum", "field": "amount"},
    }
    found = {name: quote(codec.dumps([condition])) for name, condition in conditions.items()}
    # Nine tenths of the way down each list.
    early = get_record(host_actor(), {"id": known["some_deals"][200]})
    row = int(early.id.rpartition("_")[2], 16)
    depths = {"": to_micros(early.updated_at), "-amount": 10**6, "stage": "won"}
    for sort, value in depths.items():
        first = list_records(host_actor(), {"key": "deals", "sort": sort, "count": False})
        *start, _after, catching_up = decode_cursor(first.next_cursor or "", 6)
        deep = encode_cursor([*start, [value, row], catching_up])
        found[f"deep_by_{sort.lstrip('-') or 'change'}"] = deep
    return found | {"every_column": ",".join(ASSET_KEYS)}


def _deal_reads(who: str) -> list[Case]:
    """What is timed for the member, and again under each row rule."""
    return [
        get("/data/deals", "Deal ", who=who),
        get("/data/deals?sort=-amount", "Deal ", who=who),
        get("/data/deals?filter=$won", "Deal ", who=who),
        get("/data/deals?search=deal", "Deal ", who=who),
        get("/data/deals/$deal", "Deal 0", who=who),
        get("/data/deals/trash", "Deal ", who=who),
        get("/data/deals/suggestions?search=deal", "Deal ", who=who),
        get("/data/companies/$company", "Company 0", who=who),
        get("/data/deals/summary?groupBy=stage&metric=sum:amount", "won", who=who, grows=True),
        get("/kanban/deals", "Deal ", who=who),
        get("/calendar/deals", "Deal ", who=who),
        get(f"{_API}/records?count=false", "Deal ", who=who),
        get(f"{_API}/records?filter=$won", "Deal ", who=who, grows=True),
        get("/", "Task ", who=who),
        get("/search?q=deal", "Deal ", who=who),
    ]


READS = [
    *(case for who in ("member", *RULED) for case in _deal_reads(who)),
    get("/data/deals?filter=$tagged", "Deal "),
    get("/data/deals?filter=$of_company", "Deal "),
    get("/data/deals?filter=$has_partner", "Deal "),
    get("/data/deals?filter=$no_partner", grows=True, note="none matches"),
    get("/data/deals?filter=$mine&sort=due", "Deal "),
    get("/data/deals?filter=$overdue", "Deal "),
    get("/data/deals?filter=$rare_text", "Deal 777", grows=True),
    get("/data/deals?search=zephyr", "zephyr"),
    get("/data/deals?sort=owner", "Deal "),
    get("/data/deals?sort=stage,-amount", "Deal "),
    get("/data/deals/views/$view", "sort=-amount"),
    get("/data/deals/condition?field=owner", "Sample 1"),
    get("/data/companies/suggestions", "Company "),
    get("/data/companies/suggestions?search=company+77", "Company 77"),
    get("/data/deals/new", "Stage"),
    get("/data/deals/$deal/slug", "Deal 0"),
    get("/data/deals/$deal/cells/owner", "Sample 1"),
    get("/data/deals/selected/change?field=stage", "won"),
    get("/data/deals/selected/matching?search=deal+7777", "rec_"),
    get("/data/-/files/$deal_file", "Sample"),
    *(
        get(f"/data/deals/summary?groupBy={group}", shows, grows=True)
        for group, shows in {"tags": "urgent", "owner": "Sample 1", "due:month": "-01"}.items()
    ),
    get("/data/deals/summary?groupBy=call:month", "Jan ", grows=True),
    get("/data/deals/summary?filter=$won&groupBy=company", "Company 0", grows=True),
    get("/data/deals/export.csv", "Deal 0", grows=True),
    get("/data/deals/export.xlsx?filter=$mine", "PK", grows=True),
    get("/data/deals/export.json?filter=$mine", "Deal ", grows=True),
    get("/kanban", "Deals"),
    get("/kanban/deals?filter=$tagged", "Deal ", grows=True),
    get("/kanban/deals/cards?value=won", "Deal "),
    get("/calendar", "Deals"),
    get("/calendar/deals?by=call", "Deal "),
    get("/calendar/deals?by=call&view=week", "Deal "),
    get("/calendar/deals?view=agenda", "Deal "),
    get("/calendar/deals/export.ics?filter=$mine", "SUMMARY:Deal ", grows=True),
    get("/data/assets", "Asset "),
    get("/data/assets?fields=$every_column", "C99"),
    get("/data/assets/$asset", "C99"),
    get("/data/assets/new", "C99"),
    get("/data/assets/summary", "won", grows=True),
    get("/kanban/assets", "Asset "),
    get("/calendar/assets", "Asset "),
    get("/api/v1/models/assets/records", "c99"),
    get("/api/v1/records/$deal", "Deal 0"),
    get(f"{_API}/records", '"total":$deal_count'),
    get(f"{_API}/records?cursor=$deep_by_change", "Deal "),
    get(f"{_API}/records?sort=-amount&cursor=$deep_by_amount", "Deal "),
    get(f"{_API}/records?sort=stage&cursor=$deep_by_stage", "Deal "),
    get(f"{_API}/records?limit=100&sort=-amount", "Deal "),
    get(f"{_API}/records?filter=$of_company", "Deal ", grows=True),
    get(f"{_API}/records?search=deal+777", "Deal 777"),
    get(f"{_API}/aggregate", '"count":$deal_count', grows=True),
    get(f"{_API}/aggregate?groupBy=stage&metrics=$sum", "sum_amount", grows=True),
    get(f"{_API}/aggregate?groupBy=stage,due:quarter&metrics=$sum", "-Q1", grows=True),
    get("/api/v1/tables", "deals("),
    tool("monark_query", {"sql": "select stage, sum(amount) from deals group by 1"}, "won"),
    get("/search", "Deals"),
    get("/search?q=task", "Task "),
    get("/search?q=nowhere"),
    get("/search?q=zephyr", "zephyr"),
    tool("workspace_search", {"query": "company 77"}, "Company 77"),
    mcp("tools/call", {"name": "monark_list_records", "arguments": {"key": "deals"}}, "Deal "),
]


def _fifty(ws: Any, known: dict[str, Any]) -> str:
    return " ".join(known["some_deals"][int(known["n"]) * 50 :][:50])


_DEAL = {"name": "New deal", "stage": "lead", "owner": "@me", "company": "$company"}
_RAISE = {"search": "deal 777", "set": {"amount": "coalesce(amount, 0) + 1"}}
_NEW = "/data/deals/$new_deal"
STORIES = [
    [
        submit("/data/deals/new", {"data.name": "New deal"}, keep={"new_deal": _RECORD}),
        submit(_NEW, {"data.stage": "won", "data.company": "$company"}, shows="Saved"),
        post(f"{_NEW}/cells/amount", {"data.amount": "5"}, shows='"saved":true'),
        post("/kanban/deals", json={"id": "$new_deal", "version": 3, "to": "lost"}),
        post("/calendar/deals", json={"id": "$new_deal", "version": 4, "to": "2027-03-21"}),
        submit(f"{_NEW}/slug", {"slug": "deal-$n"}, shows="deal-$n"),
        post(f"{_NEW}/revert", {"version": 2}, shows="version 2"),
        post(f"{_NEW}/roles", shows="Saved"),
        post(f"{_NEW}/delete", shows="trash"),
        post(f"{_NEW}/restore", shows="Restored"),
        Case("DELETE", "/api/v1/records/$new_deal", '"ok":true'),
        post(f"{_NEW}/erase", shows="Erased"),
    ],
    *(
        [
            post(f"{_API}/records", json={"data": _DEAL}, keep={"made": _RECORD}, who=who),
            Case("PATCH", "/api/v1/records/$made", "won", who, json={"data": {"stage": "won"}}),
            Case("DELETE", "/api/v1/records/$made", '"ok":true', who),
            post("/api/v1/records/$made/restore", json={}, shows="New deal", who=who),
        ]
        for who in ("member", "by-owner")
    ),
    [post(f"{_API}/batch", json={"create": [_DEAL] * 200}, shows="New deal", note="200 records")],
    [
        set_up("ids", _fifty),
        post("/data/deals/selected/change", {"ids": "$ids", "field": "stage", "data.stage": "won"}),
        post("/data/deals/selected/delete", {"ids": "$ids"}),
        post("/data/deals/selected/restore", {"ids": "$ids"}, shows="50 records"),
        post("/data/deals/selected/delete", {"ids": "$ids"}, note="again"),
        # It blanks every entry of their history.
        post("/data/deals/selected/erase", {"ids": "$ids"}, shows="50 records", grows=True),
    ],
    [
        post(
            f"{_API}/update",
            json=_RAISE,
            keep={"change": r"chg_\w+"},
            shows='"changed"',
            grows=True,
        ),
        get("/api/v1/changes/$change", "applied"),
        get("/changes/$change", "Undo"),
        post("/api/v1/changes/$change/undo", json={}, shows="undone"),
    ],
    [
        post(f"{_API}/records", json={"data": _DEAL}, keep={"kept": _RECORD}, note="to keep"),
        post(f"{_API}/records", json={"data": _DEAL}, keep={"twin": _RECORD}, note="its twin"),
        get("/data/deals/selected/merge?ids=$kept+$twin", "Merge them"),
        submit("/data/deals/selected/merge?ids=$kept+$twin", shows="/data/deals ["),
        post("/api/v1/records/$twin/restore", json={}, shows="New deal"),
        post("/api/v1/records/$kept/merge", json={"merge": ["$twin"]}, shows="New deal"),
        get("/api/v1/records/$kept/history", "record.created"),
    ],
    [submit("/data/assets/$asset", {"data.c99": "7$n"}, shows="Saved")],
    [post("/data/-/files", {"file": (b"Sample", "note.txt")}, shows="fil_")],
    as_admin(
        post("/data/deals/views?sort=due", {"name": "By date"}, keep={"new_view": r"viw_\w+"}),
        post("/data/deals/views/$new_view?sort=-due", shows="saved"),
        post("/data/deals/views/$new_view/settings", {"name": "Latest"}),
        post("/data/deals/views/$new_view/delete", shows="deleted"),
    ),
]
