"""Prometheus metrics. Labels come from the server and the model, never from a request."""

import os
from collections.abc import Mapping
from typing import Any

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    Info,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.multiprocess import MultiProcessCollector

# The folder through which several workers add up their counts. The library reads it on import.
SHARED_COUNTS = "PROMETHEUS_MULTIPROC_DIR"
_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class Monitor:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.model = Info("fourfold_model", "The model that answers.", registry=registry)
        if SHARED_COUNTS in os.environ:
            MultiProcessCollector(registry)
            registry = None  # or this worker's counts would be listed twice
        self._requests = Counter(
            "fourfold_requests", "Requests answered.", ["route", "status"], registry=registry
        )
        self._seconds = Histogram(
            "fourfold_request_seconds",
            "Time from a request's headers to its answer.",
            ["route"],
            buckets=_SECONDS,
            registry=registry,
        )
        self._rows = Counter("fourfold_rows", "Rows predicted.", registry=registry)
        self._classes = Counter(
            "fourfold_predictions", "Rows by predicted class.", ["class"], registry=registry
        )
        self._unseen = Counter(
            "fourfold_unseen_values",
            "Cells with a category or a far-out value that training never saw.",
            ["column"],
            registry=registry,
        )
        self.switches = Counter(
            "fourfold_switches", "Attempts to load another release.", ["result"], registry=registry
        )

    def count_request(self, route: str, status: int, seconds: float) -> None:
        self._requests.labels(route, status).inc()
        self._seconds.labels(route).observe(seconds)

    def count_answers(self, rows: int, classes: Mapping[Any, int], unseen: dict[str, int]) -> None:
        self._rows.inc(rows)
        for label, count in classes.items():
            self._classes.labels(label).inc(count)
        for column, count in unseen.items():
            self._unseen.labels(column).inc(count)

    def render(self) -> bytes:
        return generate_latest(self._registry)
