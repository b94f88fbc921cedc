"""Requests a second under load from wrk, with every answer checked."""

import json
import re
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

CONNECTIONS = 8

_SCRIPT = """
local requests, threads, position = {}, {}, 0
bad = 0
function setup(thread) table.insert(threads, thread) end
function init()
  for _, one in ipairs({%(requests)s}) do
    table.insert(requests, wrk.format(%(method)s, one[1], {%(headers)s}, one[2]))
  end
end
function request()
  position = position %% #requests + 1
  return requests[position]
end
function response(status, headers, body)
  if status >= 300 or not body:find(%(expected)s, 1, true) or body:find('"isError":true', 1, true) then
    bad = bad + 1
  end
end
function done() print("bad answers: " .. threads[1]:get("bad")) end
"""


@dataclass(frozen=True)
class Load:
    method: str
    # Pairs of path and body, sent in turn.
    requests: Sequence[tuple[str, str]]
    # Text that every answer must hold.
    expected: str
    headers: Mapping[str, str] = field(default_factory=dict)


def requests_per_second(url: str, token: str, load: Load, seconds: int) -> float:
    headers = {
        "Authorization": f"Bearer {token}",
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
        **load.headers,
    }
    script = _SCRIPT % {
        "method": json.dumps(load.method),
        "expected": json.dumps(load.expected),
        "headers": ",".join(
            f"[{json.dumps(name)}]={json.dumps(text)}" for name, text in headers.items()
        ),
        "requests": ",".join(
            f"{{{json.dumps(path)},{json.dumps(body) if body else 'nil'}}}"
            for path, body in load.requests
        ),
    }
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as file:
        file.write(script)
        file.flush()
        command = ["wrk", "-t1", f"-c{CONNECTIONS}", "--timeout=30s", "-s", file.name, url]
        subprocess.run([*command, "-d2s"], check=True, capture_output=True)
        report = subprocess.run(
            [*command, f"-d{seconds}s"], check=True, capture_output=True, text=True
        ).stdout
    if "bad answers: 0" not in report:
        raise RuntimeError(f"Wrong answers from {url}{load.requests[0][0]}:\n{report}")
    return float(re.findall(r"Requests/sec:\s+([\d.]+)", report)[0])
