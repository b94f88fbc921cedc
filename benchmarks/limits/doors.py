"""What a case is, and the ways into the workspace that it has."""

import io
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import httpx2
from flask import Flask

from myapp.accounts.actors import actor_for, host_actor
from myapp.accounts.directory import person_by_email
from myapp.accounts.operations.tokens import issue_token
from myapp.accounts.schemas import NewToken
from myapp.automations.operations.automations import (
    create_automation,
    enable_automation,
    new_webhook_secret,
)
from myapp.core.settings import settings
from myapp.core.util import codec
from myapp.data.operations.models import create_model
from myapp.mcp.operations import change_exposure
from tests.support.mcp import message

MB = 2**20
WORKS = "works"
ADMIN = "admin@example.com"
_SCOPES = [
    *(
        f"data-models.{verb}"
        for verb in ("read-schema", "manage-schema", "record-read", "record-write")
    ),
    *("wiki.read", "wiki.create", "wiki.update", "wiki:author"),
]
_UNDER_WAY = ("pending", "running")


class Refused(Exception):
    pass


@dataclass(frozen=True)
class Case:
    limit: str
    tried: str
    # Returns `WORKS`, or what was answered instead.
    run: Callable[["Doors"], str]
    # `WORKS`, or the words with which the refusal names the limit.
    expected: str = WORKS
    # The tests run those that are cheap, and large ones take minutes.
    cost: Literal["cheap", "usual", "large"] = "usual"
    # Writes the file that the case needs, which is not measured.
    file: Callable[[Path], object] = lambda _path: None

    def answer(self, doors: "Doors") -> str:
        try:
            return self.run(doors)
        except Refused as refusal:
            return str(refusal)

    def accepts(self, answer: str) -> bool:
        return answer == WORKS if self.expected == WORKS else self.expected in answer


@dataclass(frozen=True)
class Doors:
    api: httpx2.Client
    # Signed in, and sending the CSRF token.
    web: httpx2.Client
    # Runs `monark` with these arguments and this input, and returns its output or raises `Refused`.
    command: Callable[[list[str], str], str]
    model: Any
    webhook: str
    file: Path

    def call(self, tool: str, arguments: dict[str, Any]) -> Any:
        return codec.loads(self.command(["call", ADMIN, tool, "-"], codec.dumps(arguments)))

    def mcp(self, tool: str, arguments: dict[str, Any]) -> Any:
        body, headers = message("tools/call", {"name": tool, "arguments": arguments})
        answer = self.api.post("/mcp", json=body, headers=headers)
        assert len(answer.content) < 60_000
        result = answer.json()["result"]
        if result["isError"]:
            raise Refused(result["content"][0]["text"])
        return codec.loads(result["content"][0]["text"])

    def upload(self, path: str, content: Iterable[bytes], size: int | None) -> str:
        """With no size, it is sent in chunks."""
        head = b'--cut\r\nContent-Disposition: form-data; name="file"; filename="a.csv"\r\n\r\n'
        tail = b"\r\n--cut--\r\n"
        headers = {"Content-Type": "multipart/form-data; boundary=cut"}
        if size is not None:
            headers["Content-Length"] = str(len(head) + size + len(tail))
        body = (chunk for part in ([head], content, [tail]) for chunk in part)
        return outcome(self.web.post(path, content=body, headers=headers))

    def run_graph(self, nodes: list[Any], edges: list[Any], payload: object = None) -> str:
        graph = {"nodes": nodes, "edges": edges}
        made = self.call("automation_create", {"name": "Limit", "graph": graph})
        run_id = self.call("automation_test", {"id": made["id"], "payload": payload or {}})["runId"]
        while (run := self.call("automation_get_run", {"runId": run_id}))["status"] in _UNDER_WAY:
            time.sleep(0.2)
        return WORKS if run["status"] == "succeeded" else codec.dumps(run["steps"][-1]["error"])


def open_doors(
    app: Flask, web: httpx2.Client, command: Callable[[list[str], str], str], model: Any
) -> Doors:
    """Give the workspace what the cases need. `web` is signed in as its admin."""
    with app.app_context():
        admin = actor_for(person_by_email(ADMIN).id, "web")
        create_model(
            admin,
            {"key": "notes", "fields": [{"key": "name"}, {"key": "text", "type": "long_text"}]},
        )
        change_exposure(admin, {"wiki": True})
        graph = {"nodes": [{"id": "start", "type": "trigger.webhook"}]}
        hook = create_automation(admin, {"name": "Hook", "graph": graph}).id
        enable_automation(admin, {"id": hook, "enabled": True})
        webhook = f"/automation/hooks/{hook}/{new_webhook_secret(admin, hook)}"
        token = issue_token(host_actor(), admin.me, NewToken(scopes=_SCOPES))
        file = settings().data_dir / "incoming.csv"
    headers = {"Authorization": f"Bearer {token}"}
    api = httpx2.Client(base_url=web.base_url, headers=headers, timeout=None, trust_env=False)
    return Doors(api, web, command, model, webhook, file)


def outcome(response: httpx2.Response) -> str:
    return f"{response.status_code} {response.text}" if response.is_error else WORKS


def filler(megabytes: int) -> Iterator[bytes]:
    return (b"x" * MB for _ in range(megabytes))


def zip_of(entries: dict[str, Iterable[bytes]]) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, chunks in entries.items():
            with archive.open(name, "w") as entry:
                entry.writelines(chunks)
    return file.getvalue()
