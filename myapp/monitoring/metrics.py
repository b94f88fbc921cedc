"""The whole workspace's metrics, in Prometheus's text format."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate
from typing import Any, get_args

from prometheus_client import generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString
from sqlalchemy import func, select

from myapp.automations.models import Run, RunStatus
from myapp.core.db import db
from myapp.core.errors import Unavailable
from myapp.core.jobs.queue import Job
from myapp.core.util import codec
from myapp.monitoring.counting import BUCKETS_MS, save_counts
from myapp.monitoring.models import Total
from myapp.monitoring.presence import Role, running_processes
from myapp.monitoring.probes import longest_wait

Totals = dict[str, dict[tuple[Any, ...], float]]


def metrics_text() -> bytes:
    with suppress(Unavailable):
        save_counts()
    return generate_latest(_Workspace())


class _Workspace(Collector):
    def collect(self) -> Iterator[Metric]:
        totals: Totals = defaultdict(dict)
        for name, labels, value in db.session.execute(
            select(Total.name, Total.labels, Total.value)
        ):
            totals[name][tuple(codec.loads(labels))] = value
        yield from _requests(totals)
        yield from _tool_calls(totals)
        yield from _background_work()


def _requests(totals: Totals) -> Iterator[Metric]:
    labels = ["method", "route", "status"]
    answered = CounterMetricFamily("monark_requests", "Requests answered.", labels=labels)
    yield _filled(answered, totals["requests"])
    durations = HistogramMetricFamily(
        "monark_request_seconds", "Time to answer, or to end a stream.", labels=["route"]
    )
    bounds = [floatToGoString(bound / 1000) for bound in BUCKETS_MS]  # type: ignore[no-untyped-call]
    for (route,), spent in totals["request_ms"].items():
        counts = (totals["request_bucket"].get((route, at), 0) for at in range(len(bounds)))
        buckets = list(zip(bounds, accumulate(counts), strict=True))
        durations.add_metric([route], buckets, spent / 1000)
    yield durations


def _tool_calls(totals: Totals) -> Iterator[Metric]:
    labels = ["tool", "channel", "outcome"]
    calls = CounterMetricFamily("monark_tool_calls", "Tool calls, by any door.", labels=labels)
    yield _filled(calls, totals["tool_calls"])
    spent = CounterMetricFamily("monark_tool_seconds", "Time spent in tools.", labels=["tool"])
    yield _filled(spent, {tool: ms / 1000 for tool, ms in totals["tool_ms"].items()})


def _background_work() -> Iterator[Metric]:
    by_kind = select(Job.kind, Job.status, func.count()).group_by(Job.kind, Job.status)
    jobs = GaugeMetricFamily("monark_jobs", "Jobs that are kept.", labels=["kind", "status"])
    yield _filled(jobs, {row[:2]: row[2] for row in db.session.execute(by_kind)})
    yield GaugeMetricFamily(
        "monark_job_wait_seconds",
        "How long the job that is longest due has waited.",
        longest_wait().total_seconds(),
    )
    by_status = db.session.execute(select(Run.status, func.count()).group_by(Run.status))
    runs = GaugeMetricFamily("monark_runs", "Automation runs that are kept.", labels=["status"])
    found = dict(by_status.all())
    yield _filled(runs, {(status,): found.get(status, 0) for status in get_args(RunStatus)})
    roles = Counter(process.role for process in running_processes())
    processes = GaugeMetricFamily("monark_processes", "Processes running.", labels=["role"])
    yield _filled(processes, {(role,): roles[role] for role in get_args(Role)})


def _filled(
    family: CounterMetricFamily | GaugeMetricFamily, values: dict[tuple[Any, ...], float]
) -> Metric:
    for labels, value in values.items():
        family.add_metric([str(label) for label in labels], value)
    return family
