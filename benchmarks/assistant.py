"""What the assistant adds to a model's own time, and how the server bears many chats at once.

`monark serve` runs with one web process, and talks through the real SDKs to the tests' stand-in for
each provider, which notes when each request arrives and when its answer starts and ends. All time
outside those is ours, HTTP on loopback included.

- Before the first token: from sending a message to the model's request, plus from the model's first
  word to the `token` event, in a new conversation.
- A read step: from the end of an answer that lists 25 records to the model's next request. For the
  long conversation it is taken from 500 messages on, over a whole cycle of history trimming.
- Under load: a table page and a `/mcp` call, in turn, while chats stream at 20 tokens a second.
"""

import argparse
import multiprocessing
import statistics
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import httpx2

from benchmarks.deals import seed_deals
from benchmarks.harness import print_table, served, signed_in, workspace
from tests.support.models import Calls, StandInModel
from tests.support.servers import serving

LIST_DEALS = Calls(("monark_list_records", {"key": "deals"}))
COUNT_DEALS = Calls(("monark_aggregate_records", {"key": "deals"}))
ANSWER = "There are a thousand deals, and most of them are still open. " * 4


@dataclass
class Visit:
    arrived: float
    first_word: float = 0
    ended: float = 0


class TimedModel:
    def __init__(self, provider: str) -> None:
        self.model = StandInModel(provider)
        self.model.otherwise = ANSWER
        self.visits: list[Visit] = []

    def __call__(self, environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        self.visits.append(visit := Visit(time.perf_counter()))
        for chunk in self.model(environ, start_response):
            visit.ended = time.perf_counter()
            if not visit.first_word and ANSWER[:8].encode() in chunk:
                visit.first_word = visit.ended
            yield chunk
        self.model.requests.clear()


class Chat:
    def __init__(self, client: httpx2.Client, timed: TimedModel) -> None:
        self.client, self.timed = client, timed
        self.id: str | None = None
        self.messages = 0

    def say(self, *calls: Calls) -> float:
        """Returns when the first token came."""
        self.timed.model.will(*calls)
        first_token, text = 0.0, ""
        body = {"conversationId": self.id, "content": "How are our deals doing?"}
        with self.client.stream("POST", "/chat/stream", json=body) as response:
            self.id = response.raise_for_status().headers["X-Conversation-Id"]
            for piece in response.iter_text():
                text += piece
                if not first_token and "event: token" in text:
                    first_token = time.perf_counter()
        assert first_token and "event: error" not in text and '"failed"' not in text, text
        self.messages += 2 + len(calls)
        return first_token

    def first_token_ms(self) -> float:
        sent = time.perf_counter()
        first_token = self.say()
        visit = self.timed.visits[-1]
        return (visit.arrived - sent + first_token - visit.first_word) * 1000

    def read_step_ms(self) -> float:
        self.say(LIST_DEALS)
        assert not self.timed.model.refusals
        asking, answering = self.timed.visits[-2:]
        return (answering.arrived - asking.ended) * 1000

    def grown_to(self, messages: int) -> "Chat":
        while self.messages < messages:
            self.say(COUNT_DEALS)
        return self


def overheads(new_chat: Callable[[], Chat], long: int, repeats: int) -> list[float]:
    new_chat().say(LIST_DEALS)  # The SDK is imported on first use.
    first_token = [new_chat().first_token_ms() for _ in range(repeats)]
    read_step = [new_chat().read_step_ms() for _ in range(repeats)]
    in_short, in_long = [], []
    long_chat = new_chat().grown_to(long)
    for _ in range(max(repeats // 3, 1)):
        in_short.append(new_chat().grown_to(long // 10).read_step_ms())
        in_long.append(long_chat.read_step_ms())
        long_chat.grown_to(long_chat.messages + 6)
    medians = [statistics.median(times) for times in (first_token, read_step, in_short, in_long)]
    return [*medians, medians[3] / medians[2]]


def page_times(url: str, token: str, repeats: int) -> list[float]:
    """The median and the 95th percentile of a page, and then of `/mcp`."""
    client = signed_in(url, "member", timeout=120)
    params = {"name": "monark_list_records", "arguments": {"key": "deals"}}
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    headers = {
        "Authorization": f"Bearer {token}",
        "Accept": "application/json, text/event-stream",
    }
    figures = []
    for ask in (
        partial(client.get, "/data/deals"),
        partial(client.post, "/mcp", json=call, headers=headers),
    ):
        moments = []
        for _ in range(repeats + 2):
            assert "deal " in ask().raise_for_status().text
            moments.append(time.perf_counter())
        times = [(later - earlier) * 1000 for earlier, later in pairwise(moments)]
        figures += [statistics.median(times), statistics.quantiles(times, n=20)[-1]]
    return figures


def apart(measure: Callable[..., list[float]], *arguments: object) -> list[float]:
    """In a process of its own, so that the threads of this one do not count as the server's time."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(measure, *arguments).result()


def under_load(
    client: httpx2.Client, timed: TimedModel, chats: int, measure: Callable[[], list[float]]
) -> list[float]:
    all_streaming, finished = threading.Barrier(chats + 1, timeout=120), threading.Event()

    def slowly() -> Iterator[str]:
        yield "Thinking"
        all_streaming.wait()
        while not finished.wait(0.05):
            yield " word"

    timed.model.otherwise = lambda _seen: slowly()
    with ThreadPoolExecutor(chats) as pool:
        streams = [pool.submit(Chat(client, timed).say) for _ in range(chats)]
        try:
            all_streaming.wait()
            figures = measure()
        finally:
            finished.set()
        for stream in streams:
            stream.result()
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--messages", type=int, default=500, help="of the long conversation")
    parser.add_argument("--chats", type=int, default=50)
    parser.add_argument("--repeats", type=int, default=21)
    parser.add_argument("--database-url", default="", help="an empty PostgreSQL database")
    options = parser.parse_args()
    columns = []
    with workspace(options.database_url) as bench:
        with bench.app.app_context():
            seed_deals(1000)
        for provider in ("anthropic", "openai"):
            timed = TimedModel(provider)
            with (
                serving(timed) as timed.model.url,
                served(bench, "--workers", "1", "--no-worker", **timed.model.environment()) as url,
                closing(signed_in(url, "member", timeout=120)) as client,
            ):
                new_chat = partial(Chat, client, timed)
                columns.append(overheads(new_chat, options.messages, options.repeats))
                if provider == "openai":
                    measure = partial(
                        apart, page_times, url, bench.member_token, options.repeats * 3
                    )
                    idle = measure()
                    busy = under_load(client, timed, options.chats, measure)
    names = [
        "Before the first token, ms",
        "A read step, ms",
        f"A read step after {options.messages // 10} messages, ms",
        f"A read step after {options.messages} messages, ms",
        "The long one over the short one",
    ]
    print_table(["Our overhead", "Anthropic", "OpenAI"], list(zip(names, *columns, strict=True)))
    print()
    print_table(
        ["Answer time, ms", "Page, median", "Page, p95", "/mcp, median", "/mcp, p95"],
        [["Idle", *idle], [f"With {options.chats} chats streaming", *busy]],
    )


if __name__ == "__main__":
    main()
