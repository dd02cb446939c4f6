"""Follows the gas behind a leak alarm: its size, its signature and any harmless mark."""

import math

from firedamp.alarms import wording
from firedamp.alarms.lifecycle import WatchedDevice
from firedamp.alarms.memory import Exposure, Mark
from firedamp.detection.detector import Detector
from firedamp.detection.findings import Finding
from firedamp.detection.tables import Channel
from firedamp.domain.levels import response
from firedamp.fingerprint.matching import Matcher
from firedamp_schemas.alarms import Kind, Severity

_REPEATABILITY = 1.1
"""A mark covers this much more than it recorded, since no event measures the same twice."""
_TIMING_S = 10.0


def begin(device: WatchedDevice, time_ms: int) -> Exposure:
    device.memory.exposure = Exposure(time_ms / 1000)
    return device.memory.exposure


def grow(exposure: Exposure, channel: Channel, finding: Finding) -> None:
    exposure.peaks[channel.name] = max(exposure.peaks.get(channel.name, 0.0), finding.rise)
    exposure.strength = max(exposure.strength, wording.strength(finding))
    exposure.lasted = max(exposure.lasted, finding.gas_lasted, finding.gas_seen - exposure.began)


def identify(
    device: WatchedDevice, exposure: Exposure, detector: Detector, matcher: Matcher
) -> bool:
    """Match the channels' present responses to a signature, and tell whether that is news."""
    responses = {}
    for name, channel in device.channels.items():
        now = detector.summary(channel)
        if not math.isnan(now.baseline):
            responses[name] = float(response(channel.description.role, now.value, now.baseline))
    match = matcher.match(responses, model=device.profile.model if device.profile else None)
    if match is None or match.signature == exposure.signature:
        return False
    exposure.signature = match.signature
    return True


def _covers(mark: Mark, exposure: Exposure) -> bool:
    known = mark.exposure
    other_gas = known.signature and exposure.signature and known.signature != exposure.signature
    return (
        not (exposure.saturated or other_gas)
        and exposure.lasted <= _REPEATABILITY * known.lasted + _TIMING_S
        and all(
            peak <= _REPEATABILITY * known.peaks.get(name, -math.inf)
            for name, peak in exposure.peaks.items()
        )
    )


def apply_marks(device: WatchedDevice) -> None:
    """Lower the leak alarm's reasons while a mark covers the exposure, and no longer."""
    exposure = device.memory.exposure
    if exposure is None:
        return
    mark = next((each for each in device.memory.marks if _covers(each, exposure)), None)
    for reason in device.alarm(Kind.LEAK).reasons.values():
        if reason.code == "gas" and mark:
            reason.severity, reason.evidence["harmless_mark"] = Severity.LOW, mark.listed.id
        elif reason.evidence.pop("harmless_mark", None):
            reason.severity = wording.gas_severity(reason.strength, exposure.saturated)
