"""REST and MCP throughput on 100,000 records, beside Directus if one is named.

`monark serve` runs with its defaults, less the rate limit. Each request is sent for a few seconds
over 8 connections with a member's token, after a 2-second warm-up, to one product and then to the
other. Directus needs a `deals` collection like the one in `benchmarks.deals`, and MCP switched on.
It returns no totals, so Monark's lists are asked for none, except where the name says so.
"""

import argparse
import json
import random
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlencode

from benchmarks.deals import NEW_DEAL, seed_deals
from benchmarks.harness import print_table, served, workspace
from benchmarks.load import Load, requests_per_second

ROWS = 100_000
_OUR_FILTER = [{"field": "stage", "value": "won"}, {"field": "amount", "op": "gte", "value": 50000}]
_THEIR_FILTER = {"stage": {"_eq": "won"}, "amount": {"_gte": 50000}}
# Name, Monark's arguments, Directus's arguments, and text that the answer must hold.
_LISTS: list[tuple[str, dict[str, Any], dict[str, Any], str]] = [
    ("list 25", {"limit": 25}, {"limit": 25}, "deal"),
    ("list 100", {"limit": 100}, {"limit": 100}, "deal"),
    ("search, 1% match", {"search": "zephyr"}, {"search": "zephyr", "limit": 25}, "zephyr"),
    ("search, one match", {"search": "deal 77777"}, {"search": "deal 77777", "limit": 25}, "77777"),
    (
        "filter and sort",
        {"filter": _OUR_FILTER, "sort": "-amount"},
        {"filter": _THEIR_FILTER, "sort": ["-amount"], "limit": 25},
        "won",
    ),
]


def _query(arguments: dict[str, Any]) -> str:
    plain = {"sort": "-amount"} if "sort" in arguments else {}
    texts = {
        name: value if isinstance(value, str) else json.dumps(value)
        for name, value in arguments.items()
    }
    return urlencode(texts | plain)


def _rpc(method: str, **params: object) -> tuple[str, str]:
    return "/mcp", json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})


def _get(paths: list[str], expected: str) -> Load:
    return Load("GET", [(path, "") for path in paths], expected)


def _calls(tool: str, arguments: list[dict[str, Any]], expected: str) -> Load:
    return Load(
        "POST", [_rpc("tools/call", name=tool, arguments=one) for one in arguments], expected
    )


def cases(ids: list[str]) -> Iterator[tuple[str, Load, Load]]:
    picks = random.Random(1).sample(range(len(ids)), 2000)
    ours, theirs = "/api/v1/models/deals/records", "/items/deals"
    reading = {"collection": "deals", "action": "read"}
    yield (
        "REST get one",
        _get([f"/api/v1/records/{ids[pick]}" for pick in picks], "deal"),
        _get([f"{theirs}/{pick + 1}" for pick in picks], "deal"),
    )
    for name, our_query, their_query, expected in _LISTS:
        yield (
            f"REST {name}",
            _get([f"{ours}?{_query(our_query | {'count': False})}"], expected),
            _get([f"{theirs}?{_query(their_query)}"], expected),
        )
    yield (
        "REST list 25, Monark with total",
        _get([ours], "total"),
        _get([f"{theirs}?limit=25"], "deal"),
    )
    yield (
        "MCP get one",
        _calls("monark_get_record", [{"id": ids[pick]} for pick in picks], "deal"),
        _calls("items", [reading | {"keys": [pick + 1]} for pick in picks], "deal"),
    )
    for name, our_query, their_query, expected in _LISTS:
        yield (
            f"MCP {name}",
            _calls(
                "monark_list_records", [{"key": "deals", "count": False, **our_query}], expected
            ),
            _calls("items", [reading | {"query": their_query}], expected),
        )
    listing = Load("POST", [_rpc("tools/list")], "inputSchema")
    yield "MCP tools/list", listing, listing
    yield (
        "REST create",
        Load("POST", [(ours, json.dumps({"data": NEW_DEAL}))], "Benchmark"),
        Load("POST", [(theirs, json.dumps(NEW_DEAL))], "Benchmark"),
    )
    yield (
        "MCP create",
        _calls("monark_create_record", [{"key": "deals", "data": NEW_DEAL}], "Benchmark"),
        _calls(
            "items", [{"collection": "deals", "action": "create", "data": NEW_DEAL}], "Benchmark"
        ),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--directus", metavar="URL")
    parser.add_argument("--directus-token", default="")
    parser.add_argument("--database-url", default="", help="An empty PostgreSQL database.")
    parser.add_argument("--seconds", type=int, default=4)
    parser.add_argument("--only", default="", help="Only requests with this in their name.")
    options = parser.parse_args()
    rows: list[list[object]] = []
    with workspace(options.database_url) as bench:
        with bench.app.app_context():
            ids = seed_deals(ROWS)
        with served(bench) as url:
            for name, ours, theirs in cases(ids):
                if options.only in name:
                    rate = requests_per_second(url, bench.member_token, ours, options.seconds)
                    rows.append([name, rate])
                    if options.directus:
                        peer = requests_per_second(
                            options.directus, options.directus_token, theirs, options.seconds
                        )
                        rows[-1] += [peer, f"{rate / peer:.1f}x"]
    print_table(
        ["Requests a second", "Monark", *(["Directus", "Ratio"] if options.directus else [])], rows
    )


if __name__ == "__main__":
    main()
