"""Load from wrk, with every answer checked against its own request."""

import json
import re
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.peer.product import Request, Service, headers

CONNECTIONS = 8
# For each connection. wrk starts its clock once every thread has loaded its probes, but counts what
# the first threads send before then, so a long load inflates the rate.
MAX_PROBES = 1500

# A thread has one connection, so an answer is always to the request that it sent last.
_SCRIPT = """
local threads, probes, position, current = {}, {}, 0, nil
wrong = 0
function setup(thread)
  thread:set("number", #threads)
  table.insert(threads, thread)
end
function init()
  for _, one in ipairs(dofile(%(folder)s .. "/" .. number)) do
    table.insert(probes, {wrk.format(one[1], one[2], {%(headers)s}, one[3]), one[4]})
  end
end
function request()
  position = position %% #probes + 1
  current = probes[position]
  return current[1]
end
local function holds(body, text, times)
  local from = 0
  for _ = 1, times do
    from = body:find(text, from + 1, true)
    if not from then return false end
  end
  return true
end
function response(status, headers, body)
  local right = status < 300
  for text, times in pairs(current[2]) do right = right and holds(body, text, times) end
  if not right then wrong = wrong + 1 end
end
function done(summary)
  local total = summary.errors.connect + summary.errors.read + summary.errors.timeout
  for _, thread in ipairs(threads) do total = total + thread:get("wrong") end
  print(string.format("answers %%d wrong %%d micros %%d", summary.requests, total, summary.duration))
end
"""


@dataclass(frozen=True)
class Probe:
    request: Request
    # Texts that its answer must hold, and how many times at least.
    expected: Mapping[str, int]


@dataclass(frozen=True)
class Work:
    """How much was done, in how long, and for how much of the product's CPU time."""

    count: float
    seconds: float
    cpu_seconds: float

    def __add__(self, other: "Work") -> "Work":
        return Work(
            self.count + other.count,
            self.seconds + other.seconds,
            self.cpu_seconds + other.cpu_seconds,
        )

    @property
    def rate(self) -> float:
        return self.count / self.seconds

    @property
    def cpu_ms(self) -> float:
        return 1000 * self.cpu_seconds / self.count


def drive(product: Service, probes: Sequence[Probe], seconds: int) -> Work:
    sent = headers(product.token) | {"Content-Type": "application/json"}
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "load.lua")
        script.write_text(_SCRIPT % {"folder": json.dumps(folder), "headers": _fields(sent)})
        for number in range(CONNECTIONS):
            start = number * len(probes) // CONNECTIONS
            own = [*probes[start:], *probes[:start]][:MAX_PROBES]
            Path(folder, str(number)).write_text(f"return {{{','.join(map(_as_lua, own))}}}")
        options = [f"-t{CONNECTIONS}", f"-c{CONNECTIONS}", f"-d{seconds}s", "--timeout=60s"]
        cpu_before = product.cpu_seconds()
        report = subprocess.check_output(["wrk", *options, "-s", script, product.url], text=True)
    cpu = product.cpu_seconds() - cpu_before
    answers, wrong, micros = map(
        int, re.findall(r"answers (\d+) wrong (\d+) micros (\d+)", report)[0]
    )
    if wrong:
        raise RuntimeError(f"{product.name} gave {wrong} wrong answers to {probes[0].request}")
    return Work(answers, micros / 1e6, cpu)


def _as_lua(probe: Probe) -> str:
    request = probe.request
    body = "nil" if request.body is None else json.dumps(json.dumps(request.body))
    return f'{{"{request.method}",{json.dumps(request.path)},{body},{{{_fields(probe.expected)}}}}}'


def _fields(mapping: Mapping[str, object]) -> str:
    return ",".join(f"[{json.dumps(key)}]={json.dumps(value)}" for key, value in mapping.items())
