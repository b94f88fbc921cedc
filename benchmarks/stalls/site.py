"""The workspace that the actions are done to, and what can be told of it from outside."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import httpx2
from sqlalchemy import select

from benchmarks.harness import Bench
from benchmarks.stalls.actions import Action
from myapp.accounts.actors import host_actor
from myapp.core.db import db
from myapp.core.jobs.queue import Job
from myapp.core.registry import registry
from myapp.data import catalog
from myapp.data.models import FollowUp, Lease
from tests.support.html_forms import own_form_values
from tests.support.servers import monark_process


@dataclass(frozen=True)
class Site:
    bench: Bench
    admin: httpx2.Client

    @contextmanager
    def importing(self, file: str, *options: str) -> Iterator["subprocess.Popen[bytes]"]:
        folder = self.bench.settings.data_dir
        model = file.removesuffix(".csv") if file in ("customers.csv", "products.csv") else "orders"
        arguments = "import", folder / file, "--model", model, *options
        with (
            (folder / "import.log").open("wb") as log,
            monark_process(self.bench.environment(), *arguments, output=log) as process,
        ):
            yield process

    def import_file(self, file: str, *options: str) -> None:
        with self.importing(file, *options) as process:
            if process.wait():
                raise RuntimeError((self.bench.settings.data_dir / "import.log").read_text())

    def prepare(self, action: Action) -> None:
        if action.name == "erase":
            self.admin.post("/data/orders/settings/delete")

    def send(self, action: Action) -> str | None:
        """Returns the address of the page that shows its progress, if it has one."""
        if action.data is None:
            self.admin.get(action.path).raise_for_status()
            return None
        values = {}
        if action.name in ("personal", "unique"):  # The rest of the form is sent as it is.
            values = own_form_values(self.admin.get(action.path).text, action.path)
        answer = self.admin.post(action.path, data=values | action.data)
        if answer.is_error:
            raise RuntimeError(f"{action.name} was refused with {answer.status_code}.")
        location: str = answer.headers.get("Location", "")
        return location if "/tasks/" in location else None

    def check_ended_well(self, progress_page: str | None) -> None:
        if progress_page and not (page := self.admin.get(progress_page)).is_redirect:
            raise RuntimeError(f"It did not end well: {page.text[-1500:]}")

    def is_idle(self) -> bool:
        unfinished = select(Job.id).where(Job.due_at.is_not(None), Job.kind.startswith("data."))
        with self.bench.app.app_context():
            waiting = (unfinished, select(Lease.id), select(FollowUp.id))
            return not any(db.session.scalar(query.limit(1)) for query in waiting)

    def state(self) -> object:
        """The large model's fields, and totals that depend on its values, links and search terms."""
        with self.bench.app.app_context():
            known = [model for model in catalog.every_model().values() if model.key == "orders"]
            if not known or known[0].deleted:
                return len(known)
            metrics = [{"op": "count"}, {"op": "sum", "field": "quantity"}]
            linked = [{"field": "products", "op": "eq", "value": "Product 7"}]
            questions: list[dict[str, object]] = [
                {"groupBy": ["stage"]},
                {"filter": linked},
                {"search": "n12"},
            ]
            host, tools = host_actor(), registry().tools
            totals = [
                tools["monark_aggregate_records"](host, {"key": "orders", "metrics": metrics} | one)
                for one in questions
            ]
            listed = tools["monark_list_records"](host, {"key": "orders", "limit": 1})
            described = tools["monark_get_model"](host, {"key": "orders"})
            return [one.model_dump() for one in (described, *totals)], listed.total
