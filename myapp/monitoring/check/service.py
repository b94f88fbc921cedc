"""How the workspace is being run: its address, its processes and machines, its admin and model."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

import httpx2

from myapp.accounts.operations.users import active_admins
from myapp.core.cluster import cluster_problems
from myapp.core.db import on_sqlite
from myapp.core.errors import Unavailable, choices
from myapp.core.llm import choice
from myapp.core.llm.messages import ModelError
from myapp.core.net.mail import mail_is_set_up
from myapp.core.settings import settings
from myapp.core.web.urls import trusted_base_url
from myapp.monitoring.check.findings import Finding, fault, warning
from myapp.monitoring.models import Heartbeat
from myapp.monitoring.presence import running_processes
from myapp.monitoring.probes import longest_wait
from myapp.oauth.addresses import is_loopback
from myapp.wiki.search import embedding, local_model
from myapp.wiki.search import settings as search

LONG_WAIT = timedelta(minutes=1)


def check_service() -> Iterator[Finding]:
    processes = running_processes()
    is_served = any(process.role == "web" for process in processes)
    yield _address(is_served)
    yield _workers(sum(process.role == "worker" for process in processes), is_served)
    yield from _machines(processes)
    yield _admins()
    yield _model()
    if search.MODEL.get():
        yield _search_by_meaning()


def _address(is_served: bool) -> Finding:
    topic, url = "Address", trusted_base_url()
    if not settings().base_url:
        text = f"MONARK_BASE_URL is not set, so links name {url}"
        advice = "Set it to the https address at which people reach Monark."
        return warning(topic, text, advice) if mail_is_set_up() else Finding(topic, text)
    if url.startswith("http:") and not is_loopback(url):
        advice = "Put a proxy with a certificate in front, and start MONARK_BASE_URL with https://."
        return fault(topic, f"at {url}, passwords and tokens travel unencrypted", advice)
    if is_served:
        try:
            httpx2.get(f"{url}/healthz", timeout=5).raise_for_status()
        except httpx2.HTTPError as error:
            cause = str(error).partition("\n")[0]
            advice = "Check MONARK_BASE_URL, the proxy and its certificate."
            return warning(topic, f"{url} does not lead to Monark from here: {cause}", advice)
    return Finding(topic, url)


def _workers(running: int, is_served: bool) -> Finding:
    topic, wait = "Workers", longest_wait()
    if not running and is_served:
        advice = "Start `monark worker`, or serve without --no-worker."
        report = fault if wait > LONG_WAIT else warning
        return report(topic, "none is running, so automations, imports and mail wait", advice)
    if not running:
        return Finding(topic, "none, and no server is running")
    if wait > LONG_WAIT:
        text = f"{running} running, but a job has waited {wait.total_seconds():,.0f} seconds"
        return warning(topic, text, "Read the workers' log, and start another if they are busy.")
    return Finding(topic, f"{running} running")


def _machines(processes: Sequence[Heartbeat]) -> Iterator[Finding]:
    topic, hosts = "Machines", sorted({process.host for process in processes})
    for problem in cluster_problems():
        advice = "Every machine needs the same data folder and MONARK_SECRET_KEY."
        yield fault(topic, problem.rstrip("."), advice)
    without_redis = sorted({process.host for process in processes if not process.uses_redis})
    if len(hosts) > 1 and on_sqlite():
        advice = (
            "Over a network it gets damaged. Unless these are containers on one machine, "
            "move to PostgreSQL with backup and restore."
        )
        yield warning(topic, f"{choices(hosts)} share one SQLite file", advice)
    elif len(hosts) > 1 and without_redis:
        text = f"no Redis on {choices(without_redis)}, so limits are counted apart"
        yield warning(topic, text, "Give every machine the same MONARK_REDIS_URL.")
    elif hosts:
        yield Finding(topic, choices(hosts))


def _admins() -> Finding:
    if admins := active_admins():
        return Finding("Admins", f"{len(admins)} active")
    return warning("Admins", "there is none", "Run `monark user add EMAIL --role admin`.")


def _model() -> Finding:
    if not choice.is_connected():
        return Finding("Model", "none, so the assistant is off")
    try:
        return Finding("Model", choice.endpoint().model)
    except (ModelError, Unavailable) as error:
        return fault("Model", "it cannot be used", str(error))


def _search_by_meaning() -> Finding:
    topic, model = "Search by meaning", search.MODEL.get()
    if model.startswith(search.LOCAL) and not local_model.is_installed():
        return warning(topic, "it is on, and cannot run here", local_model.NOT_INSTALLED)
    if problem := search.PROBLEM.get():
        return warning(topic, "indexing fails, so new text is found by its words only", problem)
    return Finding(topic, f"{model}, with {embedding.count_waiting():,} pages left to index")
