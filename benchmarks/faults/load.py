"""Clients that keep writing through every door, and note what each was told."""

import json
import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from typing import Any, Literal

import httpx2

from tests.support.chat import parse_events
from tests.support.mcp import message
from tests.support.models import Calls

# An answer that takes longer is a hang.
PATIENCE_SECONDS = 20
RECORDS = "/api/v1/models/deals/records"

# refused: told why, and to come back. cut: the connection ended. wrong: anything else.
Outcome = Literal["done", "refused", "cut", "wrong"]

_QUICK_SECONDS = 0.05
_numbers = count()


@dataclass
class Attempt:
    door: str
    # Texts that it stores, all or none, and that nothing else stores.
    marks: list[str] = field(default_factory=list)
    # An upload's address and content.
    file: tuple[str, bytes] | None = None
    # Of the change that it proposed.
    change_id: str | None = None
    outcome: Outcome = "done"
    told: str = ""
    is_acknowledged: bool = False
    began: float = field(default_factory=time.time)
    ended: float = 0

    def mark(self) -> str:
        self.marks.append(f"{self.door}-{next(_numbers)}")
        return self.marks[-1]


class NotDone(Exception):
    def __init__(self, outcome: Outcome, told: str) -> None:
        self.outcome, self.told = outcome, told


Door = Callable[[httpx2.Client, Attempt], None]


def accepted(response: httpx2.Response) -> httpx2.Response:
    if response.is_success:
        return response
    is_clear = response.status_code == 503 and "Retry-After" in response.headers
    told = f"{response.status_code} {response.read().decode()[:300]}"
    raise NotDone("refused" if is_clear else "wrong", told)


def create(client: httpx2.Client, attempt: Attempt) -> None:
    accepted(client.post(RECORDS, json={"data": {"name": attempt.mark()}}))
    attempt.is_acknowledged = True


def batch(client: httpx2.Client, attempt: Attempt) -> None:
    records = [{"name": attempt.mark()} for _ in range(3)]
    accepted(client.post("/api/v1/models/deals/batch", json={"create": records}))
    attempt.is_acknowledged = True


def update(client: httpx2.Client, attempt: Attempt) -> None:
    untouched = json.dumps([{"field": "notes", "op": "empty"}])
    page = accepted(client.get(RECORDS, params={"filter": untouched, "limit": 1})).json()
    for record in page["items"]:
        change = {"data": {"notes": attempt.mark()}, "version": record["version"]}
        accepted(client.patch(f"/api/v1/records/{record['id']}", json=change))
        attempt.is_acknowledged = True


def read(client: httpx2.Client, _attempt: Attempt) -> None:
    accepted(client.get(RECORDS))


def mcp(client: httpx2.Client, attempt: Attempt) -> None:
    arguments = {"key": "deals", "data": {"name": attempt.mark()}}
    body, headers = message("tools/call", {"name": "monark_create_record", "arguments": arguments})
    answer = accepted(client.post("/mcp", json=body, headers=headers)).json()
    if "error" in answer or answer["result"]["isError"]:
        raise NotDone("refused" if "unavailable" in str(answer) else "wrong", str(answer))
    attempt.is_acknowledged = True


def chat(client: httpx2.Client, attempt: Attempt) -> None:
    events = dict(streamed(client, "/chat/stream", {"content": attempt.mark()}))
    if events["done"]["status"] != "awaiting_confirmation":
        raise NotDone("wrong", str(events))
    for name, data in streamed(client, f"/chat/calls/{events['tool']['id']}/confirm", {}):
        attempt.is_acknowledged |= name == "tool" and data["status"] == "succeeded"
    if not attempt.is_acknowledged:
        raise NotDone("wrong", "The confirmed call did not succeed.")


def approval(client: httpx2.Client, attempt: Attempt) -> None:
    """An agent proposes a job of two writes, and its user approves it. `client` is both."""
    change_id = "new"
    for _ in range(2):
        body = {"data": {"name": attempt.mark()}, "changeId": change_id}
        change_id = attempt.change_id = accepted(client.post(RECORDS, json=body)).json()["changeId"]
    attempt.is_acknowledged = approve(client, change_id)
    if not attempt.is_acknowledged:
        raise NotDone("wrong", "The change was not applied.")


def approve(browser: httpx2.Client, change_id: str) -> bool:
    accepted(browser.get(f"/changes/{change_id}"))
    answer = browser.post(f"/changes/{change_id}/approve", json={})
    return answer.status_code != 409 and accepted(answer).json()["status"] == "applied"


def upload(client: httpx2.Client, attempt: Attempt) -> None:
    content = os.urandom(20_000)
    stored = accepted(client.post("/wiki/files", files={"file": ("load.bin", content)}))
    attempt.file, attempt.is_acknowledged = (stored.json()["path"], content), True


def streamed(client: httpx2.Client, path: str, body: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    with client.stream("POST", path, json=body) as response:
        rest, name = "", ""
        for text in accepted(response).iter_text():
            frames, _, rest = (rest + text).rpartition("\n\n")
            for name, data in parse_events(frames):
                if name == "error":
                    is_clear = re.search("database|disk", data["message"])
                    raise NotDone("refused" if is_clear else "wrong", data["message"])
                yield name, data
    if name != "done":
        raise NotDone("cut", "The stream ended early.")


def model_answer(seen: Any) -> Any:
    """Propose a record named as the user said. Talk slowly afterwards, for faults to interrupt."""
    if not seen.results:
        name = re.findall(r"chat-\d+", seen.user_texts[-1])[0]
        return Calls(("monark_create_record", {"key": "deals", "data": {"name": name}}))

    def slowly() -> Iterator[str]:
        for word in ("It ", "is ", "saved."):
            time.sleep(0.2)
            yield word

    return slowly()


def try_once(door: Door, client: httpx2.Client) -> Attempt:
    attempt = Attempt(door.__name__)
    try:
        door(client, attempt)
    except NotDone as error:
        attempt.outcome, attempt.told = error.outcome, error.told
    except httpx2.TimeoutException:
        attempt.outcome, attempt.told = "wrong", f"No answer in {PATIENCE_SECONDS} seconds."
    except httpx2.TransportError as error:
        attempt.outcome, attempt.told = "cut", repr(error)
    except Exception as error:
        attempt.outcome, attempt.told = "wrong", repr(error)
    attempt.ended = time.time()
    return attempt


@contextmanager
def repeating(lanes: list[Callable[[], Attempt]], pause: float) -> Iterator[list[Attempt]]:
    """Run each lane again and again in a thread, and yield the growing list of attempts."""
    attempts: list[Attempt] = []
    over = threading.Event()

    def repeat(lane: Callable[[], Attempt]) -> None:
        while not over.is_set():
            attempts.append(attempt := lane())
            # Slow answers make longer rests, so that a busy machine is not given more than it can do.
            over.wait(pause * min(1 + (attempt.ended - attempt.began) / _QUICK_SECONDS, 8))

    threads = [threading.Thread(target=repeat, args=(lane,), daemon=True) for lane in lanes]
    for thread in threads:
        thread.start()
    try:
        yield attempts
    finally:
        over.set()
        for thread in threads:
            thread.join()


# How many clients use each door.
DOORS: dict[Door, int] = {
    create: 2,
    batch: 1,
    update: 1,
    read: 1,
    mcp: 1,
    chat: 2,
    approval: 2,
    upload: 1,
}


def lane(site: Any, door: Door) -> Callable[[], Attempt]:
    admin = site.ws.admin
    if door in (chat, upload):
        client = site.browser(site.ws.session_for(admin))
    elif door is approval:  # The API reads only the token, and pages only the cookie.
        client = site.browser(site.ws.session_for(admin))
        client.headers["Authorization"] = f"Bearer {site.ws.token(admin)}"
    else:
        client = site.with_token(site.ws.token(admin))
    client.timeout = PATIENCE_SECONDS
    return lambda: try_once(door, client)


def finish_conversation(browser: httpx2.Client, conversation_id: str) -> bool:
    """Do what its page offers, as its user would. True once there is nothing left to do."""
    turn = accepted(browser.get(f"/chat/{conversation_id}/turns/0")).text
    path = None
    if "data-retry" in turn:
        path = f"/chat/{conversation_id}/retry"
    elif 'data-decide="confirm"' in turn:
        call_id = re.findall(r'data-call="(\w+)"', turn)[-1]
        path = f"/chat/calls/{call_id}/confirm"
    elif 'data-state="stopped"' in turn:  # Its client hung up, which stops a turn.
        return True
    if path:
        with suppress(NotDone):
            list(streamed(browser, path, {}))
    return 'data-state="idle"' in turn
