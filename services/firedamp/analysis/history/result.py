"""The result of analysing one window of one site."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from firedamp.analysis.history.agreement import LiveAlarms, gas_agreement, regime_agreement
from firedamp.analysis.history.conclusions import Conclusions
from firedamp.analysis.history.device import Drift
from firedamp.domain.phrases import counted
from firedamp.domain.time import Span

_LEAST_PEERS = 3


@dataclass(frozen=True)
class Result:
    site: str
    window: Span
    values: int
    """How many values the store held for the window."""
    conclusions: list[Conclusions]
    live: LiveAlarms
    names: Mapping[str, str]
    seed: int

    @property
    def devices(self) -> int:
        return sum(len(each.histories) for each in self.conclusions)

    @property
    def exposures(self) -> int:
        return sum(len(each.exposures) for each in self.conclusions)

    @property
    def signatures(self) -> int:
        return sum(len(each.gases.signatures) for each in self.conclusions if each.gases)

    @property
    def summary(self) -> str:
        if not self.conclusions:
            return "too few gas readings to analyse" if self.values else "no readings"
        odd = sum(len(group.odd) for each in self.conclusions for group in each.groups)
        parts = [counted(self.devices, "device"), counted(self.exposures, "exposure")]
        parts += [counted(self.signatures, "signature")] if self.signatures else []
        parts += [counted(odd, "odd sensor")] if odd else []
        return ", ".join(parts)

    def quality(self, conclusions: Conclusions) -> dict[str, dict[str, float | str]]:
        """By what was clustered: `readings`, and for arrays that met gas, `exposures`."""
        regimes, gases, exposures = conclusions.regimes, conclusions.gases, conclusions.exposures
        alarmed = [self.live.during(e.device, e.start_ms, e.end_ms) for e in exposures]
        bases: dict[str, dict[str, float | str | None]] = {}
        bases["readings"] = {
            "clusters": int(regimes.labels.max()) + 1,
            "samples": len(regimes.labels),
            **regimes.scores,
            "live_agreement": regime_agreement(conclusions, self.live),
            "exposures": len(exposures),
            "exposures_alarmed": sum(alarmed),
            "method": "kmeans++",
            "note": conclusions.regimes_note,
        }
        if gases:
            bases["exposures"] = {
                "clusters": len(gases.signatures),
                "samples": len(gases.labels),
                **gases.scores,
                "live_agreement": gas_agreement(conclusions, self.live),
                "method": gases.method,
                "note": conclusions.gases_note,
            }
        return {
            basis: {name: value for name, value in figures.items() if value is not None}
            for basis, figures in bases.items()
        }


@dataclass(frozen=True)
class ChannelDrift:
    device: str
    channel: str
    drift: Drift
    against_peers: float | None
    """Per cent a month, beyond the median of that channel on the other devices of its type."""


def drifts(conclusions: Conclusions) -> Iterator[ChannelDrift]:
    for column, channel in enumerate(conclusions.sensor_type.channels):
        own = {each.study.device.device: each.study.drift[column] for each in conclusions.histories}
        rates = [rate for each in own.values() if (rate := each.percent_per_month) is not None]
        usual = float(np.median(rates)) if len(rates) >= _LEAST_PEERS else None
        for device, drift in own.items():
            rate = drift.percent_per_month
            beyond = None if rate is None or usual is None else rate - usual
            yield ChannelDrift(device, channel, drift, beyond)
