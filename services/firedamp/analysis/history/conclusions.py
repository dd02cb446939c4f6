"""Everything that a site's history shows, for each type of sensor."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from firedamp.analysis.history.device import Exposure
from firedamp.analysis.history.gases import Exposures, GasClustering
from firedamp.analysis.history.groups import Group, find_groups
from firedamp.analysis.history.reading import DeviceHistory
from firedamp.analysis.history.regimes import Regimes, find_regimes
from firedamp.analysis.history.signatures import Gases, SensorType, learn_signatures
from firedamp.analysis.parallel import on_one_thread
from firedamp.domain.phrases import counted
from firedamp.fingerprint.pattern import LEAST_STRENGTH, strength
from firedamp_schemas.signatures import Signature

MOST_EXPOSURES = 3_000
"""Gases are learned from this many of the latest exposures."""


@dataclass(frozen=True)
class Conclusions:
    sensor_type: SensorType
    histories: list[DeviceHistory]
    regimes: Regimes
    gases: Gases | None
    groups: list[Group]

    @property
    def exposures(self) -> list[Exposure]:
        return [exposure for each in self.histories for exposure in each.study.exposures]

    @property
    def regimes_note(self) -> str:
        levels = int(self.regimes.labels.max())
        if not levels:
            return "No exposure: every reading is clean air, so there is nothing to cluster."
        return f"Readings fall into clean air and {counted(levels, 'level')} of gas."

    @property
    def gases_note(self) -> str:
        if len(self.sensor_type.channels) < 2:
            return "One channel cannot tell one gas from another."
        if self.gases is None:
            return "No exposure was strong and complete enough to show which gas it was."
        found = counted(len(self.gases.signatures), "signature")
        return f"{found} from {counted(len(self.gases.exposures), 'exposure')}."


def conclude(
    histories: Sequence[DeviceHistory],
    earlier: Sequence[Signature],
    names: Mapping[str, str],
    method: GasClustering,
) -> list[Conclusions]:
    """`earlier` signatures lend their ids, and `names` says by id what operators call them."""
    by_type: dict[SensorType, list[DeviceHistory]] = {}
    for history in histories:
        by_type.setdefault(SensorType(history.model, history.study.channels), []).append(history)
    conclusions = []
    for sensor_type, alike in sorted(by_type.items(), key=lambda item: str(item[0])):
        found = on_one_thread(_of_type, sensor_type, alike, earlier, names, method)
        conclusions.append(found)
        if found.gases:  # A signature of no known model could otherwise go to two types.
            used = {each.id for each in (*found.gases.signatures, *found.gases.retired)}
            earlier = [each for each in earlier if each.id not in used]
    return conclusions


def _of_type(
    sensor_type: SensorType,
    histories: list[DeviceHistory],
    earlier: Sequence[Signature],
    names: Mapping[str, str],
    method: GasClustering,
) -> Conclusions:
    noise = np.median([each.study.noise for each in histories], axis=0)
    strong = [
        measured
        for history in histories
        for measured in history.measured
        if strength(measured.features[0], noise) >= LEAST_STRENGTH
    ]
    strong.sort(key=lambda each: (each.exposure.start_ms, each.exposure.device))
    gases = None
    if strong:
        exposures = Exposures(strong[-MOST_EXPOSURES:], noise)
        gases = learn_signatures(sensor_type, exposures, earlier, names, method)
    regimes = find_regimes([each.study for each in histories], method.seed)
    return Conclusions(sensor_type, histories, regimes, gases, find_groups(histories))
