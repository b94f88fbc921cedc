"""Puts Monark through faults under load, and exits non-zero if anything was lost or is stuck."""

import argparse
import os
import shutil
import signal
import sys
import tempfile
import time
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from sqlalchemy import func, select
from werkzeug import Request, Response

from benchmarks.faults import checks, load, setups, writers
from benchmarks.faults.checks import Problem, eventually
from benchmarks.faults.load import Attempt
from benchmarks.faults.setups import Fault
from benchmarks.harness import forget_settings, print_row, print_table
from myapp.automations.models import Run
from tests.support.models import StandInModel
from tests.support.servers import serving

SETUPS = {"sqlite": setups.on_sqlite, "cluster": setups.on_cluster}
PARTS = (*SETUPS, "writers")
PAUSE_SECONDS = 0.15
COLUMNS = ("Fault", "Refused", "Cut off", "Longest wait, s", "Serving, s", "Runs caught up, s")

Install = Callable[[Path, dict[str, str]], AbstractContextManager[tuple[Any, list[Fault]]]]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.faults", description=__doc__)
    parser.add_argument("--only", choices=PARTS, action="append", help="default: all three")
    parser.add_argument("--fault", default="", help="only faults with this in their name")
    parser.add_argument("--seconds", type=float, default=2, help="how long each fault lasts")
    parser.add_argument("--keep", action="store_true", help="keep the logs of a sound run too")
    parser.add_argument("--unshared", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.unshared:
        _start_again_with_own_mounts()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the servers are stopped.
    forget_settings()
    root, is_sound = Path(tempfile.mkdtemp(prefix="monark-faults-")), True
    root.chmod(0o711)  # PostgreSQL may run as another user.
    for part in options.only or PARTS:
        print(f"\n## {part}\n", flush=True)
        (folder := root / part).mkdir()
        if part == "writers":
            problems = writers.crowd(folder, {})
        else:
            problems = _endure(SETUPS[part], folder, options.fault, options.seconds)
        _report(problems)
        is_sound &= not problems
    if is_sound and not options.keep:
        shutil.rmtree(root)
    else:
        print(f"\nThe logs are in {root}")
    sys.exit(not is_sound)


def _start_again_with_own_mounts() -> None:
    if not (unshare := shutil.which("unshare")):
        sys.exit("This needs Linux and `unshare`, to mount the small disks that it fills.")
    as_user = ["--user", "--map-current-user", "--keep-caps"] if os.geteuid() else []
    command = [sys.executable, "-m", "benchmarks.faults", "--unshared", *sys.argv[1:]]
    os.execv(unshare, [unshare, *as_user, "--mount", *command])


def _endure(install: Install, folder: Path, wanted: str, seconds: float) -> list[Problem]:
    model, hook_keys = StandInModel("openai"), list[str]()
    model.otherwise, model.requests = load.model_answer, deque(maxlen=1)

    @Request.application
    def hook(request: Request) -> Response:
        hook_keys.append(request.headers["Idempotency-Key"])
        time.sleep(0.3)  # Long enough for a fault to catch some call under way.
        return Response()

    with serving(model) as model.url, serving(hook) as hook_url:
        allowed = {"MONARK_OUTBOUND_ALLOW": hook_url.removeprefix("http://")}
        with install(folder, model.environment() | allowed) as (site, faults):
            checks.furnish(site.ws, hook_url)
            doors = [door for door, clients in load.DOORS.items() for _ in range(clients)]
            problems = list[Problem]()
            with load.repeating([load.lane(site, one) for one in doors], PAUSE_SECONDS) as attempts:
                eventually(lambda: _is_serving(site, attempts, 0) and hook_keys)
                print_table(COLUMNS, [])
                for fault in faults:
                    if wanted.lower() in fault.name.lower() and not problems:
                        problems += _suffer(fault, seconds, site, attempts)
            # Before conversations are taken up again, which could write what was lost.
            problems += checks.write_problems(site, attempts)
            problems += checks.approval_problems(site, attempts)
            checks.finish_work(site)
            problems += checks.state_problems(site, hook_keys)
            print(
                f"\n{sum(one.is_acknowledged for one in attempts):,} writes were acknowledged. "
                f"{len(hook_keys) - len(set(hook_keys))} of {len(set(hook_keys))} outgoing calls "
                "were sent again, with the same key."
            )
            missed = [] if problems else checks.unnoticed_damage(site, attempts, hook_keys)
    return problems + [("damage that the checks miss", what) for what in missed]


def _suffer(fault: Fault, seconds: float, site: Any, attempts: list[Attempt]) -> list[Problem]:
    """Times count from the moment that the cause is removed."""
    first, problems = len(attempts), list[Problem]()

    def was_felt() -> bool:
        return any(one.door == fault.felt_by and one.outcome != "done" for one in attempts[first:])

    with fault.cause():
        if fault.felt_by and not eventually(was_felt):
            problems.append(("a fault that was never felt", fault.name))
        time.sleep(0 if fault.is_instant else seconds)
        mended = time.time()
    is_back = eventually(lambda: _is_serving(site, attempts, mended))
    serving_after = time.time() - mended
    earlier = Run.created_at < datetime.fromtimestamp(mended, UTC)
    unfinished = select(Run.id).where(earlier, Run.finished_at.is_(None))
    if not (is_back and checks.dwindles(site.ws, unfinished)):
        return [("no recovery of runs" if is_back else "no recovery", fault.name)]
    (last,) = checks.stored(site.ws, select(func.max(Run.finished_at)).where(earlier))
    during = attempts[first:]
    refused, cut = (sum(one.outcome == kind for one in during) for kind in ("refused", "cut"))
    longest = max(one.ended - one.began for one in during if one.door != "chat")
    print_row(
        (fault.name, refused, cut, longest, serving_after, max(last.timestamp() - mended, 0.0))
    )
    return problems


def _is_serving(site: Any, attempts: list[Attempt], since: float) -> bool:
    """Every server answers, and each door has served a request that began since then."""
    served = {one.door for one in attempts if one.began > since and one.outcome == "done"}
    return len(served) == len(load.DOORS) and all(server.is_up() for server in site.servers)


def _report(problems: list[Problem]) -> None:
    examples = defaultdict(list)
    for what, example in problems:
        examples[what].append(example)
    for what, found in examples.items():
        print(f"FAILED, {len(found)} times: {what}", *found[:3], sep="\n    ")
    if not problems:
        print("Nothing is lost, doubled or stuck, and every refusal was clear.")


if __name__ == "__main__":
    main()
