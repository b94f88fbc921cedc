"""Sends a case through its door, and checks the answer."""

import re
import shlex
from collections.abc import Callable
from functools import partial
from io import BytesIO
from typing import Any

from benchmarks.wide.case import Case, filled
from benchmarks.wide.seeding.people import CAST
from myapp.core.registry import registry
from myapp.core.util import codec
from tests.support.html_forms import own_form_values
from tests.support.mcp import message
from tests.support.servers import run_monark
from tests.support.workspace import Someone, Workspace

_OPT_INS = ("wiki:author", "forms:pii", "events:pii")


class WrongAnswer(Exception):
    pass


class Doors:
    def __init__(self, ws: Workspace, known: dict[str, Any]) -> None:
        self.ws, self.known = ws, dict(known)
        self.browsers = {who: ws.web(self._person(who)) for who in CAST} | {"visitor": ws.web()}

    def prepared(self, case: Case) -> Callable[[], Any]:
        """All that is to be timed, with everything else done."""
        target, json = filled(case.target, self.known), filled(case.json, self.known)
        match case.door:
            case "tool":
                return partial(self._call, case.who, target, json)
            case "mcp":
                body, headers = message(target, json)
                return self._request(case, "POST", "/mcp", json=body, headers=headers)
            case "command":
                return partial(self._run, target, filled(dict(case.data or {}), self.known))
            case "chore":
                return partial(self._do_chore, target)
        if json is not None or case.door in ("GET", "DELETE"):
            return self._request(case, case.door, target, json=json)
        data = filled(dict(case.data or {}), self.known)
        if case.door == "form":
            data = own_form_values(self._request(case, "GET", target)().text, target) | data
        for name, value in data.items():
            if isinstance(value, tuple):
                data[name] = (BytesIO(value[0]), value[1])
        return self._request(case, "POST", target, data=data)

    def check(self, case: Case, answer: Any) -> None:
        text = answer if isinstance(answer, str) else self._text_of(case, answer)
        if (wanted := str(filled(case.shows, self.known))) not in text:
            raise WrongAnswer(f"it does not show {wanted!r}: {text[:200]!r}")
        for name, pattern in case.keep.items():
            if not (found := re.search(pattern, text)):
                raise WrongAnswer(f"it has no {pattern}: {text[:200]!r}")
            self.known[name] = found[found.lastindex or 0]

    def _text_of(self, case: Case, response: Any) -> str:
        body = response.data.decode(errors="replace")
        refusals = re.findall(r'role="alert">([^<]+)|"(?:isError":true|error":\{"code)(.*)', body)
        flashes = []
        if case.who and response.status_code in (302, 303):
            with self.browsers[case.who].session_transaction() as session:
                flashes = session.pop("_flashes", [])
        if response.status_code >= 400 or any(kind == "danger" for kind, _ in flashes):
            raise WrongAnswer(f"{response.status} {refusals or flashes or body[:200]}")
        if response.is_json and refusals:
            raise WrongAnswer(str(refusals))
        if response.location and (case.door == "GET" and not case.shows):
            raise WrongAnswer(f"it leads to {response.location}")
        return f"{response.location} {flashes}" if response.location else str(body)

    def _request(self, case: Case, method: str, path: str, **options: Any) -> Callable[[], Any]:
        options = {name: value for name, value in options.items() if value is not None}
        if case.who and path.startswith(("/api/", "/mcp", "/metrics")):
            client = self.ws.app.test_client()
            client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {self.known['tokens'][case.who]}"
        else:
            client = self.browsers[case.who] if case.who else self.ws.web()
        return partial(client.open, path, method=method, buffered=True, **options)

    def _call(self, who: str | None, name: str, arguments: Any) -> str:
        return codec.dumps(self.ws.call(self._person(who), name, arguments, opt_ins=_OPT_INS))

    def _run(self, line: str, settings: dict[str, str]) -> str:
        done = run_monark(self.ws.environment() | settings, *shlex.split(line))
        if done.returncode:
            raise WrongAnswer(done.stderr[-300:])
        return str(done.stdout)

    def _do_chore(self, name: str) -> str:
        with self.ws.context():
            chores()[name]()
        return ""

    def _person(self, who: str | None) -> Any:
        return Someone(self.known[str(who)], "", "")


def chores() -> dict[str, Callable[[], object]]:
    """The housekeeping that every worker does, by name."""
    found = [routine.chore for routine in registry().routines]
    return {f"{chore.__module__.split('.')[1]}.{chore.__name__}": chore for chore in found}
