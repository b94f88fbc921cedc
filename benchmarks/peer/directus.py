"""Directus as installed: one process on PostgreSQL, with no cache and no rate limit."""

import json
import secrets
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import psycopg

from benchmarks import shop
from benchmarks.deals import STAGES
from benchmarks.peer.directus_install import installed_directus
from benchmarks.peer.postgres import own_postgres, run_sql
from benchmarks.peer.product import Deal, Door, Listing, Platform, Request, client_for, rpc
from benchmarks.peer.serving import Server
from tests.support.programs import free_port

_DEALS = "/items/deals"
_COLUMNS: dict[str, dict[str, Any]] = {
    "title": {"type": "string"},
    "notes": {"type": "text"},
    "amount": {"type": "decimal", "schema": {"numeric_precision": 12, "numeric_scale": 2}},
    "stage": {
        "type": "string",
        "meta": {"options": {"choices": [{"text": stage, "value": stage} for stage in STAGES]}},
    },
    "due": {"type": "date"},
    "owner_email": {"type": "string"},
}
_TEXT, _WHOLE = {"type": "string"}, {"type": "integer"}
_SHOP: dict[str, dict[str, dict[str, Any]]] = {
    "customers": {"name": _TEXT, "country": _TEXT},
    "orders": {"name": _TEXT, "customer": _WHOLE},
    "lines": {"product": _TEXT, "price": _COLUMNS["amount"], "qty": _WHOLE, "parent": _WHOLE},
}
_RELATIONS = (("orders", "customer", "customers"), ("lines", "parent", "orders"))
_ID = {"type": "integer", "schema": {"is_primary_key": True, "has_auto_increment": True}}


@contextmanager
def running_directus(installation: Path) -> Iterator["Directus"]:
    command = installed_directus(installation)
    with (
        own_postgres() as (database_url, database),
        tempfile.TemporaryDirectory(prefix="directus-") as folder,
    ):
        directus = Directus(command, installation, database_url, Path(folder))
        directus.database = database
        try:
            directus.set_up()
            yield directus
        finally:
            directus.server.stop()


class Directus(Platform):
    name, total_key = "Directus", "filter_count"

    def __init__(
        self, command: list[str], installation: Path, database_url: str, folder: Path
    ) -> None:
        port, self._database_url = free_port(), database_url
        self.url, self.token = f"http://127.0.0.1:{port}", secrets.token_hex()
        self._admin_token = secrets.token_hex()
        environment = {
            "NODE_ENV": "production",
            "HOST": "127.0.0.1",
            "PORT": str(port),
            "PUBLIC_URL": self.url,
            "DB_CLIENT": "pg",
            "DB_CONNECTION_STRING": database_url,
            "SECRET": f"string:{secrets.token_hex()}",
            "ADMIN_EMAIL": "admin@example.com",
            "ADMIN_PASSWORD": f"string:{secrets.token_hex()}",
            "ADMIN_TOKEN": f"string:{self._admin_token}",
            "PACKAGE_FILE_LOCATION": str(installation / "app"),
            "MCP_ENABLED": "true",
            # It would answer 503 under this load.
            "PRESSURE_LIMITER_ENABLED": "false",
            # In its favour: Monark logs every request.
            "LOG_LEVEL": "warn",
            # Nothing leaves the machine. Two of its reports are sent whatever TELEMETRY says.
            "TELEMETRY": "false",
            "TELEMETRY_URL": self.url,
            "COMPLIANCE_URL": self.url,
            "AI_ENABLED": "false",
            "EMAIL_VERIFY_SETUP": "false",
        } | dict.fromkeys(
            ("HOME", "TEMP_PATH", "STORAGE_LOCAL_ROOT", "EXTENSIONS_PATH"), str(folder)
        )
        subprocess.run([*command, "bootstrap"], env=environment, check=True, capture_output=True)
        ping = f"{self.url}/server/ping"
        self.server = Server([*command, "start"], environment, ping, folder / "server.log")

    def set_up(self) -> None:
        self.server.restart()
        collections = {"deals": _COLUMNS, "tasks": {"title": _TEXT}} | _SHOP
        for name, columns in collections.items():
            fields = [
                {"field": key, "meta": {}, "schema": {}} | column
                for key, column in ({"id": _ID} | columns).items()
            ]
            self._as_admin(
                "POST", "/collections", collection=name, meta={}, schema={}, fields=fields
            )
        allowed = [
            {"collection": "deals", "action": action, "fields": ["*"]}
            for action in ("read", "create", "update")
        ]
        allowed += [{"collection": name, "action": "read", "fields": ["*"]} for name in _SHOP]
        for name, field, related in _RELATIONS:
            self._as_admin(
                "POST", "/relations", collection=name, field=field, related_collection=related
            )
        policy = self._as_admin("POST", "/policies", name="Members", permissions=allowed)["id"]
        role = self._as_admin("POST", "/roles", name="Member", policies=[{"policy": policy}])["id"]
        self._as_admin("POST", "/users", email="member@example.com", role=role, token=self.token)
        self._as_admin("PATCH", "/settings", mcp_enabled=True)

    def load(self, file: Path) -> None:
        with client_for(self.url, self._admin_token) as admin, file.open("rb") as content:
            upload = {"file": (file.name, content, "text/csv")}
            admin.post("/utils/import/deals", files=upload).raise_for_status()

    def after_load(self) -> None:
        run_sql(self._database_url, "VACUUM ANALYZE")

    @contextmanager
    def indexed(self) -> Iterator[None]:
        """With the index that Monark makes by itself for the filter and sort."""
        run_sql(self._database_url, "CREATE INDEX alike ON deals (stage, amount, id)", "ANALYZE")
        yield
        run_sql(self._database_url, "DROP INDEX alike")

    def get(self, door: Door, number: int) -> Request:
        return Request(f"{_DEALS}/{number}") if door == "REST" else _items("read", keys=[number])

    def listing(self, door: Door, listing: Listing) -> Request:
        query: dict[str, Any] = {"limit": listing.limit}
        if listing.search:
            query["search"] = listing.search
        if listing.stage:
            query["sort"] = ["-amount"]
            query["filter"] = {
                "stage": {"_eq": listing.stage},
                "amount": {"_gte": listing.at_least},
            }
        if door == "MCP":
            return _items("read", query=query)
        if listing.stage:
            query |= {"sort": "-amount", "filter": json.dumps(query["filter"])}
        if listing.total:
            query["meta"] = self.total_key
        return Request(f"{_DEALS}?{urlencode(query)}")

    def create(self, door: Door, deal: Deal) -> Request:
        return Request(_DEALS, deal) if door == "REST" else _items("create", data=deal)

    def create_all(self, deals: Sequence[Deal]) -> Request:
        return Request(_DEALS, deals)

    def deals_in(self, result: Any) -> list[Deal]:
        found = result.get("data") or result["raw"]
        return [
            {key: item[key] for key in _COLUMNS} | {"amount": float(item["amount"])}
            for item in (found if isinstance(found, list) else [found])
        ]

    def stage_totals(self) -> Request:
        query = {"aggregate[count]": "*", "aggregate[sum]": "amount", "groupBy": "stage"}
        return Request(f"{_DEALS}?{urlencode(query)}")

    def totals_in(self, result: Any) -> dict[str, tuple[int, Decimal]]:
        return {
            row["stage"]: (int(row["count"]), Decimal(str(row["sum"]["amount"])))
            for row in result["data"]
        }

    def postpone(self, owners: list[str], due: str) -> None:
        query = {"filter": {"owner_email": {"_in": owners}}, "limit": -1}
        with client_for(self.url, self.token) as member:
            body = {"query": query, "data": {"due": due}}
            member.patch(f"{_DEALS}?fields=id", json=body).raise_for_status()

    def count_due(self, due: str) -> int:
        counting = f"{_DEALS}?aggregate[count]=*&filter[due][_eq]={due}"
        return int(self._as_admin("GET", counting)[0]["count"])

    def count(self, model: str) -> int:
        return int(self._as_admin("GET", f"/items/{model}?aggregate[count]=*")[0]["count"])

    def add_shop(self, lines: int) -> None:
        """Straight into its tables, with an index on each relation, as Monark has."""
        rows: dict[str, Iterator[tuple[object, ...]]] = {
            "customers": (
                (n, f"C{n}", shop.country_of(n)) for n in range(lines // shop.LINES_A_CUSTOMER)
            ),
            "orders": (
                (n, f"O{n}", shop.customer_of(n, lines))
                for n in range(lines // shop.LINES_AN_ORDER)
            ),
            "lines": (
                (n, product, cents / 100, qty, n // shop.LINES_AN_ORDER)
                for n, (product, cents, qty) in enumerate(map(shop.line_values, range(lines)))
            ),
        }
        with psycopg.connect(self._database_url) as connection:
            for name, columns in _SHOP.items():
                statement = f"COPY {name} (id, {', '.join(columns)}) FROM STDIN"
                with connection.cursor().copy(statement.encode()) as copy:
                    for row in rows[name]:
                        copy.write_row(row)
        indexes = [f"CREATE INDEX ON {name} ({field})" for name, field, _ in _RELATIONS]
        run_sql(self._database_url, *indexes, "VACUUM ANALYZE")

    def lines_of(self, country: str, *, total: bool) -> Request:
        query = {"filter[parent][customer][country][_eq]": country, "limit": "25"}
        query |= {"meta": self.total_key} if total else {}
        return Request(f"/items/lines?{urlencode(query)}")

    def lines_in(self, result: Any) -> list[int]:
        return [item["id"] for item in result["data"]]

    @contextmanager
    def following_up(self) -> Iterator[None]:
        trigger = {"type": "action", "scope": ["items.create"], "collections": ["deals"]}
        flow = self._as_admin(
            "POST",
            "/flows",
            name="Follow up",
            trigger="event",
            accountability="all",
            options=trigger,
        )["id"]

        def operation(kind: str, then: str | None, **options: object) -> Any:
            place = {"flow": flow, "position_x": 19, "position_y": 1, "resolve": then}
            return self._as_admin(
                "POST", "/operations", key=kind, type=kind, options=options, **place
            )

        task = operation(
            "item-create",
            None,
            collection="tasks",
            permissions="$full",
            emitEvents=False,
            payload={"title": "Follow up {{$trigger.key}}"},
        )
        is_large = {"$trigger": {"payload": {"amount": {"_gt": 1000}}}}
        condition = operation("condition", task["id"], filter=is_large)
        self._as_admin("PATCH", f"/flows/{flow}", operation=condition["id"], status="active")
        time.sleep(1)  # Directus answers before it has reloaded its Flows.
        yield
        self._as_admin("PATCH", f"/flows/{flow}", status="inactive")

    def _as_admin(self, method: str, path: str, /, **body: object) -> Any:
        with client_for(self.url, self._admin_token) as admin:
            return admin.request(method, path, json=body or None).raise_for_status().json()["data"]


def _items(action: str, **arguments: object) -> Request:
    return rpc(
        "tools/call", name="items", arguments={"collection": "deals", "action": action, **arguments}
    )
