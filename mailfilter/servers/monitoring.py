"""Prometheus metrics and the health check, on a listener of their own or on the web page's."""

import asyncio
import itertools
import socket
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from mailfilter.errors import StoreError
from mailfilter.servers.http import start_http
from mailfilter.servers.listening import Listener
from mailfilter.service.scanning.metrics import MESSAGE_KEYS, SECONDS_BUCKETS, Metrics
from mailfilter.service.scanning.scanner import Scanner

_Answer = TypeVar("_Answer")

_DATABASE_SECONDS = 3.0
# By name: the key in Metrics, and the help text.
_COUNTERS = {
    "scan_faults": ("faults", "Faults and time-outs in scanning"),
    "unrecorded_decisions": ("unrecorded", "Decisions that the database could not take in time"),
    "dns_faults": ("dns_faults", "Messages for which a DNS look-up failed"),
    "ignored_dns_lists": ("ignored_lists", "Times that a broken DNS list was ignored"),
    "outgoing_spam_runs": ("spam_runs", "Runs of spam sent by a login"),
}


async def start_monitoring(sock: socket.socket, scanner: Scanner) -> Listener:
    async def answer(request: web.Request) -> web.Response:
        return await (health_response if request.path == "/health" else metrics_response)(scanner)

    app = web.Application()
    app.add_routes([web.get("/health", answer), web.get("/metrics", answer)])
    return await start_http(sock, app, scanner)


async def health_response(scanner: Scanner) -> web.Response:
    """Open to all, so it tells nothing of the mail or the set-up."""
    answers = await _from_database(scanner.spam_filter.store.rules.count) is not None
    is_stuck = scanner.metrics.backlog().is_stuck
    database = "down" if not answers else "unwritable" if is_stuck else "ok"
    healthy = database == "ok"
    report = {"status": "ok" if healthy else "degraded", "database": database}
    return web.json_response(report, status=200 if healthy else 503)


async def metrics_response(scanner: Scanner) -> web.Response:
    registry = CollectorRegistry()
    status = await _from_database(scanner.spam_filter.status)
    registry.register(_Snapshot(scanner.metrics, status))
    headers = {"Content-Type": CONTENT_TYPE_PLAIN_0_0_4}
    return web.Response(body=generate_latest(registry), headers=headers)


async def _from_database(ask: Callable[[], _Answer]) -> _Answer | None:
    """None when the database does not answer."""
    try:
        async with asyncio.timeout(_DATABASE_SECONDS):
            return await asyncio.to_thread(ask)
    except (StoreError, TimeoutError):
        return None


class _Snapshot(Collector):
    def __init__(self, metrics: Metrics, status: dict[str, Any] | None) -> None:
        self._total = metrics.total
        self._status = status

    def collect(self) -> Iterator[Metric]:
        yield from self._of_the_daemon()
        yield _gauge("database_up", "Whether the database answers", self._status is not None)
        if self._status:
            yield from _of_the_model(self._status)

    def _of_the_daemon(self) -> Iterator[Metric]:
        messages = CounterMetricFamily(
            "mailfilter_messages", "Decisions made", labels=["position", "verdict", "action"]
        )
        # Zeros too: Prometheus sees no increase in a series that starts at 1.
        for key in MESSAGE_KEYS:
            messages.add_metric(key, self._total(key))
        yield messages
        counts = itertools.accumulate(map(self._total, SECONDS_BUCKETS))
        yield HistogramMetricFamily(
            "mailfilter_scan_seconds",
            "Time taken to read and judge a message",
            buckets=list(zip(map(floatToGoString, SECONDS_BUCKETS), counts, strict=True)),
            sum_value=self._total("seconds"),
        )
        for name, (key, about) in _COUNTERS.items():
            yield CounterMetricFamily(f"mailfilter_{name}", about, self._total(key))


def _of_the_model(status: dict[str, Any]) -> Iterator[Metric]:
    labels = GaugeMetricFamily("mailfilter_labels", "Labels in the journal", labels=["label"])
    for label, count in status["labels"].items():
        labels.add_metric([label], count)
    yield labels
    yield _gauge("corrections", "Labels that are corrections", status["corrections"])
    yield _gauge("model_mature", "Whether the model gives verdicts", status["mature"])
    at = status["last_correction_at"] or 0
    yield _gauge("last_correction_timestamp_seconds", "When the last correction came", at)


def _gauge(name: str, about: str, value: float) -> Metric:
    return GaugeMetricFamily(f"mailfilter_{name}", about, value=float(value))
