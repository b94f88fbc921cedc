"""32 writers at once on SQLite, none of which may hear that the database is locked."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.faults import checks, load
from benchmarks.faults.checks import Problem
from benchmarks.faults.load import Attempt
from tests.support.cluster import single_server
from tests.support.servers import run_monark

CLIENTS, COMMANDS = 24, 8
SECONDS = 5


def crowd(folder: Path, environment: dict[str, str]) -> list[Problem]:
    """Clients are threads of two web processes, each command is a process, and the worker writes too."""
    data = folder / "data"
    problems = _first_commands({"MONARK_DATA_DIR": str(data)})
    with single_server(folder, environment, data_dir=data, rate_limit=0) as site:
        checks.furnish(site.ws, site.url)  # No deal here comes by MCP, so nothing is called.
        lanes = [load.lane(site, (load.create, load.batch)[n % 2]) for n in range(CLIENTS)]
        with load.repeating(lanes + [partial(_call, site)] * COMMANDS, pause=0) as attempts:
            time.sleep(SECONDS)
            # Commands are slow to start, and must find the others still writing.
            checks.eventually(lambda: sum(one.door == "command" for one in attempts) >= COMMANDS)
        checks.finish_work(site)
        problems += [("a write that failed", one) for one in attempts if one.outcome != "done"]
        problems += [*checks.write_problems(site, attempts), *checks.state_problems(site, [])]
        problems += [
            ("a locked database", line) for line in site.logs().splitlines() if "locked" in line
        ]
    longest = max(one.ended - one.began for one in attempts if one.door != "command")
    print(
        f"{CLIENTS} clients and {COMMANDS} commands made {len(attempts):,} writes. "
        f"The longest request took {longest:.1f} s."
    )
    return problems


def _first_commands(environment: dict[str, str]) -> list[Problem]:
    """Together, on a folder that does not exist yet."""
    with ThreadPoolExecutor(COMMANDS) as pool:
        addresses = [f"user{number}@example.com" for number in range(COMMANDS)]
        complaints = pool.map(partial(_complaint, environment, "user", "add"), addresses)
        return [("a first command that failed", one) for one in complaints if one]


def _call(site: Any) -> Attempt:
    attempt = Attempt("command")
    arguments = json.dumps({"key": "deals", "data": {"name": attempt.mark()}})
    command = ("call", site.ws.admin.email, "monark_create_record", arguments)
    attempt.told = _complaint(site.environment, *command)
    attempt.outcome, attempt.is_acknowledged = ("wrong", False) if attempt.told else ("done", True)
    return attempt


def _complaint(environment: dict[str, str], *arguments: str) -> str:
    ended = run_monark(environment, *arguments)
    return f"Exit {ended.returncode}: {ended.stderr}" if ended.returncode else ""
