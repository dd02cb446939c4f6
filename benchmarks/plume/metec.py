"""The week at METEC, through Firedamp and through pyELQ."""

import csv
import json
import subprocess
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

import numpy as np

from benchmarks.plume.scoring import Finding
from firedamp.alarms.replay import replay
from firedamp.detection.config import DetectionConfig
from firedamp.domain.inventory import Inventory
from firedamp.domain.readings import Readings
from firedamp.files.recording import RecordingOptions, read_recording
from firedamp.plume.layout import layouts
from firedamp.settings.loading import load_settings
from firedamp_schemas.incidents import IncidentRecord
from firedamp_schemas.times import HOUR_MS, MINUTE_MS, to_ms

_KILOPASCALS = 84.0
"""The site is 1,550 m up. pyELQ is told so, and Firedamp is not."""


def incidents_in(batches: Iterable[Readings], inventory: Inventory) -> list[Finding]:
    records: list[IncidentRecord] = []
    for _ in replay(batches, DetectionConfig(), inventory, records.extend):
        pass
    return [Finding.of(record) for record in records]


class Week:
    def __init__(self, folder: Path, *, listed: bool) -> None:
        self._folder = folder
        self.inventory = load_settings(folder / "firedamp.toml").load_inventory()
        if not listed:
            self.inventory = Inventory(list(self.inventory.devices.values()))
        with (folder / "releases.csv").open(newline="", encoding="utf-8") as file:
            self.releases = [
                Finding(
                    *(to_ms(datetime.fromisoformat(row[name])) for name in ("start", "end")),
                    row["source"],
                    *(float(row[name]) for name in ("latitude", "longitude", "rate_kg_h")),
                )
                for row in csv.DictReader(file)
            ]

    def readings(self) -> Iterable[Readings]:
        return read_recording(self._folder / "readings.csv", RecordingOptions(), self.inventory)

    def by_pyelq(self, python: Path, pooled_minutes: int) -> tuple[list[Finding], float]:
        """Its estimate of each release, and the CPU-seconds that they took together."""
        (layout,) = layouts(self.inventory).values()
        times, series = self._by_minute()
        gas = np.array([series[key.device, "ch4_ppm"] for key in layout.devices])
        findings, cpu_s = [], 0.0
        for release in self.releases:
            during = (release.start <= times) & (times <= release.end)
            around = (release.start - 2 * HOUR_MS <= times) & (times <= release.end + 2 * HOUR_MS)
            background = np.nanquantile(gas[:, around], 0.25, axis=1, keepdims=True)
            task = {
                "times_ms": times[during].tolist(),
                "sensors": layout.device_points.tolist(),
                "sources": layout.source_points.tolist(),
                "excess": (gas[:, during] - background).tolist(),
                "wind_speed": series["mast", "wind_speed"][during].tolist(),
                "wind_direction": series["mast", "wind_direction"][during].tolist(),
                "kilopascals": _KILOPASCALS,
                "pooled_minutes": pooled_minutes,
            }
            command = [python, Path(__file__).with_name("pyelq_peer.py")]
            done = subprocess.run(
                command, input=json.dumps(task), capture_output=True, text=True, check=False
            )
            if done.returncode:
                raise SystemExit(f"pyELQ failed:\n{done.stderr[-2000:]}")
            result = json.loads(done.stdout)
            low, rate, high = result["rates"]
            source, point = layout.sources[result["source"]], layout.source_points[result["source"]]
            mass_kg = rate * release.overlap(release) / HOUR_MS
            place = layout.ground.degrees(*point[:2])
            findings.append(
                Finding(release.start, release.end, source, *place, rate, low, high, mass_kg)
            )
            cpu_s += result["cpu_s"]
        return findings, cpu_s

    def _by_minute(self) -> tuple[np.ndarray, dict[tuple[str, str], np.ndarray]]:
        batches = list(self.readings())
        times = np.arange(batches[0].times[0], batches[-1].times[-1] + 1, MINUTE_MS)
        series: dict[tuple[str, str], np.ndarray] = {}
        for own in (own for batch in batches for own in batch.by_device()):
            for channel, values in zip(own.channels, own.values.T, strict=True):
                key = own.devices[0].device, channel
                column = series.setdefault(key, np.full(len(times), np.nan))
                column[(own.times - times[0]) // MINUTE_MS] = values
        return times, series
