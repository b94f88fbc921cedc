"""What a proposal costs beside the direct write, at `/mcp` of a real server. It may cost twice as much.

The two take turns, on a model of 1,000 records. Every proposal of a round is still waiting at its end.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from itertools import count
from typing import Any

import httpx2
from sqlalchemy import delete

from benchmarks.deals import NEW_DEAL, seed_deals
from benchmarks.harness import print_table, served, workspace
from myapp.accounts.actors import host_actor
from myapp.accounts.operations.tokens import issue_token
from myapp.accounts.schemas import NewToken
from myapp.changes.models import ProposedChange
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from tests.support.mcp import message

ALLOWED_RATIO = 2
_DEALS = {"key": "deals"}
_numbers = count(1)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.approval", description=__doc__)
    parser.add_argument("--database-url", default="", help="an empty PostgreSQL database")
    parser.add_argument("--calls", type=int, default=100, help="of each kind, up to 200")
    options = parser.parse_args()
    with workspace(options.database_url) as bench:
        with bench.app.app_context():
            seed_deals(1000)
            tokens = [
                issue_token(host_actor(), bench.admin_id, NewToken(mode=mode))
                for mode in ("direct", "ask")
            ]
        rows = []
        with (
            served(bench, "--workers", "1") as url,
            httpx2.Client(base_url=url, trust_env=False) as client,
        ):
            created = _call(client, tokens[0], "monark_create_record", _DEALS | {"data": NEW_DEAL})
            for name, (tool, arguments) in _writes(created["id"]).items():
                times: list[list[float]] = [[], []]
                for _ in range(options.calls):
                    for token, taken in zip(tokens, times, strict=True):
                        sent, started = arguments(next(_numbers)), time.perf_counter()
                        answer = _call(client, token, tool, sent)
                        taken.append((time.perf_counter() - started) * 1000)
                        assert ("status" in answer) == (token is tokens[1]), answer
                direct, proposed = map(statistics.median, times)
                rows.append((name, direct, proposed, proposed / direct))
                with bench.app.app_context(), transaction():
                    db.session.execute(delete(ProposedChange))
    print_table(("Write", "Direct, ms", "Proposed, ms", "Ratio"), rows)
    sys.exit(any(ratio > ALLOWED_RATIO for *_, ratio in rows))


def _writes(record: str) -> dict[str, tuple[str, Callable[[int], dict[str, Any]]]]:
    won = _DEALS | {"filter": [{"field": "stage", "value": "won"}]}
    return {
        "Create": ("monark_create_record", lambda n: _DEALS | {"data": NEW_DEAL | {"amount": n}}),
        "Update": ("monark_update_record", lambda n: {"id": record, "data": {"amount": n}}),
        "Create 50": (
            "monark_write_records",
            lambda n: _DEALS | {"create": [{"data": NEW_DEAL | {"amount": n}}] * 50},
        ),
        "Update 200": ("monark_update_records", lambda n: won | {"data": {"amount": n}}),
    }


def _call(client: httpx2.Client, token: str, tool: str, arguments: object) -> Any:
    body, headers = message("tools/call", {"name": tool, "arguments": arguments})
    answer = client.post("/mcp", json=body, headers=headers | {"Authorization": f"Bearer {token}"})
    return answer.json()["result"]["structuredContent"]


if __name__ == "__main__":
    main()
