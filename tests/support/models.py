"""Stand-ins for the Anthropic and OpenAI APIs. They stream as those do, and refuse what those refuse.

with stand_in_model(ws, monkeypatch, "openai") as model:
    model.will(Calls(("monark_list_models", {})), "There are two.")
    ...
    assert model.requests[-1].results == [...]
"""

import json
import re
import threading
from collections import deque
from contextlib import contextmanager
from dataclasses import dataclass

from werkzeug import Request, Response

from tests.support.model_protocols import Anthropic, OpenAI, Refusal
from tests.support.responses_protocol import Responses
from tests.support.servers import serving

KEY = "stand-in-secret-key"
PROTOCOLS = {"anthropic": Anthropic, "openai": OpenAI, "responses": Responses}


class Calls:
    """An answer with tool calls, each `(name, arguments)`. Arguments given as text go as they are."""

    def __init__(self, *calls, text="", cut=False):
        self.calls = [
            (name, arguments if isinstance(arguments, str) else json.dumps(arguments))
            for name, arguments in calls
        ]
        self.text, self.cut = text, cut


@dataclass
class Fails:
    """An HTTP error, given to the SDK's own second try too."""

    status: int
    message: str = "Something is wrong."


@dataclass
class BreaksOff:
    text: str


class Pauses:
    """Says `before`, waits for `resume.set()`, and says `after`."""

    def __init__(self, before, after=""):
        self.before, self.after = before, after
        self.resume = threading.Event()


class StandInModel:
    """Answers from its script, whose items are text, the classes above, or functions of the request."""

    def __init__(self, protocol):
        self.provider = "openai" if protocol == "responses" else protocol
        self.api = "responses" if protocol == "responses" else "chat"
        self.protocol = PROTOCOLS[protocol]()
        self.script = deque()
        # What it answers once the script has run out.
        self.otherwise = "Done."
        self.max_prompt_bytes = None
        # With one it counts tokens, and reads no more than this many, as Ollama does.
        self.window = None
        self.requests, self.refusals, self.pauses = [], [], []
        self.url = None

    def will(self, *answers):
        self.script.extend(answers)

    def will_pass_the_test(self, window=10**6):
        """The one on the admin's page."""
        self.window = window
        self.will(Calls(("read_note", {})), lambda seen: re.search(r"plum\d+", seen.results[0])[0])

    def environment(self):
        """What points a `monark` process at it."""
        name = self.provider.upper()
        return {
            "MONARK_MODEL": f"{self.provider}:stand-in",
            "MONARK_OPENAI_API": self.api,
            f"{name}_BASE_URL": self.url + self.protocol.base_path,
            f"{name}_API_KEY": KEY,
        }

    @Request.application
    def __call__(self, request):
        protocol = self.protocol
        if request.path not in (protocol.path, "/v1/models"):
            return self._error(404, "Not found.")
        if request.headers.get("Authorization") != f"Bearer {KEY}":
            return self._error(401, "Incorrect API key.")
        if request.path == "/v1/models":
            listed = {"data": [{"id": "large"}, {"id": "small"}], "has_more": False}
            return Response(json.dumps(listed), content_type="application/json")
        try:
            seen = protocol.read(request)
        except Refusal as refusal:
            self.refusals.append(str(refusal))
            return self._error(400, str(refusal))
        history = seen.body.get("messages") or seen.body["input"]
        if self.window:
            seen.tokens = min(len(request.data) // 4, self.window)
        if self.max_prompt_bytes and len(json.dumps(history)) > self.max_prompt_bytes:
            return self._error(400, protocol.too_long)
        self.requests.append(seen)
        answer = self.script.popleft() if self.script else self.otherwise
        answer = answer(seen) if callable(answer) else answer
        if isinstance(answer, Fails):
            is_retried = answer.status in (408, 409, 429) or answer.status >= 500
            if is_retried and request.headers["X-Stainless-Retry-Count"] == "0":
                self.script.appendleft(answer)
            return self._error(answer.status, answer.message)
        return Response(self._events(seen, answer), content_type="text/event-stream")

    def _events(self, seen, answer):
        if isinstance(answer, Calls):
            return self.protocol.answer(seen, _words(answer.text), answer.calls, cut=answer.cut)
        if isinstance(answer, BreaksOff):
            return self.protocol.answer(seen, _words(answer.text), ends=False)
        if isinstance(answer, Pauses):
            self.pauses.append(answer)
            return self.protocol.answer(seen, _pausing(answer))
        return self.protocol.answer(seen, _words(answer) if isinstance(answer, str) else answer)

    def _error(self, status, message):
        body = json.dumps(self.protocol.error(status, message))
        return Response(body, status, {"retry-after-ms": "1"}, content_type="application/json")


def _words(text):
    return [text[start : start + 8] for start in range(0, len(text), 8)]


def _pausing(answer):
    yield from _words(answer.before)
    answer.resume.wait(60)
    yield from _words(answer.after)


@contextmanager
def stand_in_model(ws, monkeypatch, provider="openai"):
    """Make a stand-in the workspace's model. A request that the real API would refuse fails the test."""
    model = StandInModel(provider)
    with serving(model) as model.url:
        environment = model.environment()
        monkeypatch.setattr(ws.settings, "model", environment.pop("MONARK_MODEL"))
        monkeypatch.setattr(ws.settings, "openai_api", environment.pop("MONARK_OPENAI_API"))
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        try:
            yield model
        finally:
            for pause in model.pauses:
                pause.resume.set()
    assert not model.refusals, model.refusals
