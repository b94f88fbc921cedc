"""PocketBase with its defaults, its batch API switched on, and the index that Monark makes."""

import csv
import secrets
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from benchmarks.deals import STAGES
from benchmarks.peer.product import Deal, Door, Listing, Product, Request, client_for
from benchmarks.peer.serving import Server
from tests.support.programs import free_port

_DEALS = "/api/collections/deals/records"
_SIGNED_IN = '@request.auth.id != ""'
_FIELDS: dict[str, dict[str, Any]] = {
    "title": {"type": "text"},
    "notes": {"type": "text"},
    "amount": {"type": "number"},
    "stage": {"type": "select", "values": STAGES},
    "due": {"type": "date"},
    "owner_email": {"type": "email"},
}
_LOAD_BATCH = 1000


@contextmanager
def running_pocketbase(program: Path) -> Iterator["PocketBase"]:
    with tempfile.TemporaryDirectory(prefix="pocketbase-") as folder:
        pocketbase = PocketBase(program, Path(folder))
        try:
            pocketbase.set_up()
            yield pocketbase
        finally:
            pocketbase.server.stop()


class PocketBase(Product):
    name, total_key = "PocketBase", "totalItems"

    def __init__(self, program: Path, folder: Path) -> None:
        address, self._password = f"127.0.0.1:{free_port()}", secrets.token_hex()
        self.url = f"http://{address}"
        command = [str(program), f"--dir={folder / 'data'}", "--automigrate=false"]
        superuser = ["superuser", "upsert", "admin@example.com", self._password]
        subprocess.run([*command, *superuser], check=True, capture_output=True)
        serve = [*command, "serve", f"--http={address}"]
        self.server = Server(serve, {}, f"{self.url}/api/health", folder / "server.log")

    def set_up(self) -> None:
        self.server.restart()
        with client_for(self.url, self._sign_in("_superusers", "admin@example.com")) as admin:
            deals = {
                "name": "deals",
                "fields": [{"name": name} | field for name, field in _FIELDS.items()],
                "indexes": ["CREATE INDEX alike ON deals (stage, amount)"],
            } | dict.fromkeys(("listRule", "viewRule", "createRule"), _SIGNED_IN)
            admin.post("/api/collections", json=deals).raise_for_status()
            batch = {"enabled": True, "maxRequests": _LOAD_BATCH, "timeout": 60}
            admin.patch("/api/settings", json={"batch": batch}).raise_for_status()
            member = dict.fromkeys(("password", "passwordConfirm"), self._password)
            member["email"] = "member@example.com"
            admin.post("/api/collections/users/records", json=member).raise_for_status()
        self.token = self._sign_in("users", "member@example.com")

    def load(self, file: Path) -> None:
        with file.open(newline="") as text:
            rows = (row | {"id": _id(n)} for n, row in enumerate(csv.DictReader(text), 1))
            while some := list(islice(rows, _LOAD_BATCH)):
                self.send(self.create_all(some))

    def get(self, door: Door, number: int) -> Request:
        return Request(f"{_DEALS}/{_id(number)}")

    def listing(self, door: Door, listing: Listing) -> Request:
        query: dict[str, object] = {"perPage": listing.limit, "skipTotal": int(not listing.total)}
        if listing.search:
            query["filter"] = f'title~"{listing.search}" || notes~"{listing.search}"'
        if listing.stage:
            query["filter"] = f'stage="{listing.stage}" && amount>={listing.at_least}'
            query["sort"] = "-amount"
        return Request(f"{_DEALS}?{urlencode(query)}")

    def create(self, door: Door, deal: Deal) -> Request:
        return Request(_DEALS, deal)

    def create_all(self, deals: Sequence[Deal]) -> Request:
        parts = [{"method": "POST", "url": _DEALS, "body": deal} for deal in deals]
        return Request("/api/batch", {"requests": parts})

    def deals_in(self, result: Any) -> list[Deal]:
        return [
            {key: item[key] for key in _FIELDS} | {"due": item["due"][:10]}
            for item in result.get("items", [result])
        ]

    def count(self, model: str) -> int:
        return int(self.send(Request(f"/api/collections/{model}/records?perPage=1"))["totalItems"])

    def _sign_in(self, collection: str, email: str) -> str:
        with client_for(self.url, "none") as visitor:
            body = {"identity": email, "password": self._password}
            answer = visitor.post(f"/api/collections/{collection}/auth-with-password", json=body)
        return str(answer.raise_for_status().json()["token"])


def _id(number: int) -> str:
    return f"{number:015}"
