"""The state of a running service, in the text format of Prometheus."""

import time
from pathlib import Path

lazy import prometheus_client
lazy from prometheus_client import core

from streamkit.errors import ParameterError
from streamkit.output.paths import check_replaceable, naming

_SECONDS_BETWEEN = 1.0
_START = b"# HELP streamkit_"
_METRICS = {
    "rows_total": "Rows read, those of earlier runs of the checkpoint included.",
    "bad_rows_total": "Rows that were skipped as bad, likewise.",
    "lag_rows": "Messages in the topic that are still to be read; 0 for other inputs.",
    "idle_seconds": "The time since the latest row came.",
    "open_incidents": "Incidents that have opened and not closed.",
    "keys": "Keys that have a model.",
    "checkpoint_age_seconds": "The time since the checkpoint was written.",
}


def check_metrics_path(path: str) -> Path:
    """The path, if nothing but earlier metrics would be replaced."""
    target = check_replaceable(path)
    if target.exists():
        with target.open("rb") as file:
            if file.read(len(_START)) not in (b"", _START):
                raise ParameterError(
                    f"cannot write {path}: it exists, and holds no metrics of ours"
                )
    return target


class Metrics:
    """Replaces the file in one step, as node_exporter's textfile collector needs."""

    def __init__(self, path: Path) -> None:
        self._path, self._next = path, 0.0
        self._values: dict[str, float] = {}
        self._registry = prometheus_client.CollectorRegistry()
        self._registry.register(self)  # type: ignore[arg-type, unused-ignore]

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._next

    def write(self, **values: float) -> None:
        self._values, self._next = values, time.monotonic() + _SECONDS_BETWEEN
        with naming(self._path):
            prometheus_client.write_to_textfile(str(self._path), self._registry)

    def collect(self) -> list[core.Metric]:
        return [
            (core.CounterMetricFamily if name.endswith("_total") else core.GaugeMetricFamily)(
                f"streamkit_{name}", _METRICS[name], value
            )
            for name, value in self._values.items()
        ]
