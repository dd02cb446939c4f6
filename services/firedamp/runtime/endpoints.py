"""`/health` and `/metrics` over HTTP, for container health checks and Prometheus."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import orjson
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Metric, generate_latest
from prometheus_client.registry import Collector

from firedamp.domain.errors import FiredampError
from firedamp.runtime.health import Monitor


@contextmanager
def serve_health(host: str, port: int, monitors: Sequence[Monitor]) -> Iterator[None]:
    """`/health` answers 200, or 503 while any of the monitors has a problem."""
    registry = CollectorRegistry()
    registry.register(_MonitorCollector(monitors))

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            if self.path == "/metrics":
                self._answer(HTTPStatus.OK, CONTENT_TYPE_LATEST, generate_latest(registry))
            elif self.path == "/health":
                reports = [monitor.report() for monitor in monitors]
                sound = bool(reports) and not any(report.problems for report in reports)
                body = orjson.dumps([report.model_dump(mode="json") for report in reports])
                status = HTTPStatus.OK if sound else HTTPStatus.SERVICE_UNAVAILABLE
                self._answer(status, "application/json", body)
            else:
                self.send_error(HTTPStatus.NOT_FOUND)

        def _answer(self, status: HTTPStatus, content_type: str, body: bytes) -> None:
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: Any) -> None:
            """Log nothing, since health checks come too often to be worth a line each."""

    try:
        server = ThreadingHTTPServer((host, port), Handler)
    except OSError as error:
        raise FiredampError(f"cannot serve health on {host}:{port}: {error.strerror}") from error
    threading.Thread(target=server.serve_forever, name="health", daemon=True).start()
    with server:
        try:
            yield
        finally:
            server.shutdown()


class _MonitorCollector(Collector):
    def __init__(self, monitors: Sequence[Monitor]) -> None:
        self._monitors = monitors

    def collect(self) -> list[Metric]:
        families: dict[str, Metric] = {}
        for health in [monitor.report() for monitor in self._monitors]:
            gauges = health.gauges | {"healthy": float(not health.problems)}
            for kind, suffix, values in (
                ("counter", "_total", health.counters),
                ("gauge", "", gauges),
            ):
                for short_name, value in values.items():
                    name = f"firedamp_{short_name}"
                    family = families.setdefault(name, Metric(name, short_name, kind))
                    family.add_sample(name + suffix, {"service": health.instance}, value)
        return list(families.values())
