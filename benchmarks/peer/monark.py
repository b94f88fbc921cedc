"""Monark as `monark serve` runs it, less the rate limit."""

import json
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from decimal import Decimal
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from sqlalchemy import func, select

from benchmarks.deals import FIELDS
from benchmarks.harness import Bench, workspace
from benchmarks.peer.postgres import own_postgres, run_sql
from benchmarks.peer.product import Deal, Door, Listing, Platform, Request, rpc
from benchmarks.peer.serving import Server
from benchmarks.shop import seed_shop
from myapp.accounts.actors import actor_for, host_actor
from myapp.automations.models import Run, Step
from myapp.automations.operations.automations import create_automation, enable_automation
from myapp.core.db import db
from myapp.core.jobs.queue import Job
from myapp.data import catalog
from myapp.data.operations.models import create_model
from myapp.data.record_ids import record_id
from tests.support.programs import free_port, wait_for
from tests.support.servers import MONARK

_DEALS = "/api/v1/models/deals/records"
_FOLLOW_UP = {
    "nodes": [
        {
            "id": "start",
            "type": "trigger.event",
            "config": {"event": "record.created", "model": "deals"},
        },
        {
            "id": "large",
            "type": "condition",
            "config": {"left": "{{ trigger.record.data.amount }}", "op": "gt", "right": 1000},
        },
        {
            "id": "task",
            "type": "monark_create_record",
            "config": {"key": "tasks", "data": {"title": "Follow up {{ trigger.record.id }}"}},
        },
    ],
    "edges": [
        {"source": "start", "target": "large"},
        {"source": "large", "target": "task", "handle": "true"},
    ],
}


@contextmanager
def running_monark(*, on_postgres: bool) -> Iterator["Monark"]:
    with (
        own_postgres() if on_postgres else nullcontext(("", None)) as (database_url, database),
        workspace(database_url) as bench,
    ):
        monark = Monark(bench)
        monark.database = database
        try:
            monark.server.restart()
            yield monark
        finally:
            monark.server.stop()


class Monark(Platform):
    total_key = "total"

    def __init__(self, bench: Bench) -> None:
        self._bench, self._ids, port = bench, list[str](), free_port()
        self.name = "Monark on PostgreSQL" if bench.settings.database_url else "Monark"
        self.url, self.token = f"http://127.0.0.1:{port}", bench.member_token
        self.server = Server(
            [*MONARK, "serve", "--port", str(port)],
            bench.environment(),
            f"{self.url}/healthz",
            bench.settings.data_dir / "server.log",
        )
        with bench.app.app_context():
            create_model(host_actor(), {"key": "deals", "fields": FIELDS})
            create_model(host_actor(), {"key": "tasks", "fields": [{"key": "title"}]})

    def load(self, file: Path) -> None:
        command = [*MONARK, "import", str(file), "--model", "deals"]
        subprocess.run(command, env=self._bench.environment(), check=True, capture_output=True)

    def after_load(self) -> None:
        if url := self._bench.settings.database_url:
            run_sql(url, "VACUUM ANALYZE")
        with self._bench.app.app_context():
            model = catalog.model_by_key("deals")
            rows = db.session.scalars(select(model.table.c.id).order_by(model.table.c.id))
            self._ids = [record_id(model.id, row) for row in rows]

    def settle(self) -> None:
        with self._bench.app.app_context():
            unfinished = select(func.count()).where(Job.due_at.is_not(None))
            wait_for(lambda: not db.session.scalar(unfinished), 120, f"the jobs of {self.name}")

    def get(self, door: Door, number: int) -> Request:
        if door == "REST":
            return Request(f"/api/v1/records/{self._ids[number - 1]}")
        return _call("monark_get_record", id=self._ids[number - 1])

    def listing(self, door: Door, listing: Listing) -> Request:
        arguments: dict[str, Any] = {"limit": listing.limit, "count": listing.total}
        if listing.search:
            arguments["search"] = listing.search
        if listing.stage:
            arguments["sort"] = "-amount"
            arguments["filter"] = [
                {"field": "stage", "op": "eq", "value": listing.stage},
                {"field": "amount", "op": "gte", "value": listing.at_least},
            ]
        if door == "MCP":
            return _call("monark_list_records", key="deals", **arguments)
        texts = {key: v if isinstance(v, str) else json.dumps(v) for key, v in arguments.items()}
        return Request(f"{_DEALS}?{urlencode(texts)}")

    def create(self, door: Door, deal: Deal) -> Request:
        if door == "REST":
            return Request(_DEALS, {"data": deal})
        return _call("monark_create_record", key="deals", data=deal)

    def create_all(self, deals: Sequence[Deal]) -> Request:
        return Request("/api/v1/models/deals/batch", {"create": [{"data": one} for one in deals]})

    def deals_in(self, result: Any) -> list[Deal]:
        return [record["data"] for record in result.get("items", [result])]

    def stage_totals(self) -> Request:
        metrics = json.dumps([{"op": "count"}, {"op": "sum", "field": "amount"}])
        query = urlencode({"metrics": metrics, "groupBy": "stage"})
        return Request(f"/api/v1/models/deals/aggregate?{query}")

    def totals_in(self, result: Any) -> dict[str, tuple[int, Decimal]]:
        rows = result["rows"]
        return {row["stage"]: (row["count"], Decimal(str(row["sum_amount"]))) for row in rows}

    def postpone(self, owners: list[str], due: str) -> None:
        theirs = [{"field": "owner_email", "op": "in", "values": owners}]
        self.send(Request("/api/v1/models/deals/update", {"filter": theirs, "data": {"due": due}}))

    def count_due(self, due: str) -> int:
        query = urlencode({"where": f"due = '{due}'", "limit": 1})
        return int(self.send(Request(f"{_DEALS}?{query}"))["total"])

    def count(self, model: str) -> int:
        return int(self.send(Request(f"/api/v1/models/{model}/records?limit=1"))["total"])

    def add_shop(self, lines: int) -> None:
        with self._bench.app.app_context():
            self._lines = {line: number for number, line in enumerate(seed_shop(lines))}
        if url := self._bench.settings.database_url:
            run_sql(url, "VACUUM ANALYZE")

    def lines_of(self, country: str, *, total: bool) -> Request:
        chosen = [{"field": "parent.customer.country", "value": country}]
        query = {"filter": json.dumps(chosen), "count": json.dumps(total)}
        return Request(f"/api/v1/models/lines/records?{urlencode(query)}")

    def lines_in(self, result: Any) -> list[int]:
        return [self._lines[record["id"]] for record in result["items"]]

    @contextmanager
    def following_up(self) -> Iterator[None]:
        with self._bench.app.app_context():
            admin = actor_for(self._bench.admin_id, "web")
            automation = create_automation(admin, {"name": "Follow up", "graph": _FOLLOW_UP})
            enable_automation(admin, {"id": automation.id})
        yield
        with self._bench.app.app_context():
            enable_automation(admin, {"id": automation.id, "enabled": False})
            runs = db.session.scalar(select(func.count()).where(Run.status == "succeeded"))
            steps = db.session.scalar(select(func.count()).select_from(Step))
        if runs != self.count("tasks") or steps != 3 * runs:
            raise RuntimeError(f"{runs} runs of {self.name} recorded {steps} steps.")


def _call(tool: str, **arguments: object) -> Request:
    return rpc("tools/call", name=tool, arguments=arguments)
