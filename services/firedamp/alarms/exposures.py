"""What a leak alarm knows besides its channels: its incident, its gas, and whether it is marked."""

import math

from firedamp.alarms import wording
from firedamp.alarms.lifecycle import WatchedDevice, alarm_id
from firedamp.alarms.memory import Exposure, IncidentMemory, Mark
from firedamp.detection.detector import Channel, Detector, Finding
from firedamp.detection.kernels.layout import DAY, MINUTE, NONE
from firedamp.domain.levels import response
from firedamp.fingerprint.matching import Matcher
from firedamp_schemas.alarms import Kind, Severity

_KEPT_INCIDENTS = 16
_REPEATABILITY = 1.1
"""The same event never measures quite the same twice."""


def begin(device: WatchedDevice, time_ms: int) -> Exposure:
    """Start an exposure, in the zone's incident at that time or in a new one."""
    incidents, gap_ms = device.zone.incidents, 1000 * device.config.incident_gap_s
    near = (each for each in incidents if each.began - gap_ms <= time_ms <= each.latest + gap_ms)
    incident = next(near, None)
    if incident is None:
        incident = IncidentMemory(
            alarm_id(device.key, Kind.LEAK, time_ms), time_ms, time_ms, device.key.device
        )
        incidents[:] = [incident, *incidents[: _KEPT_INCIDENTS - 1]]
    if time_ms < incident.began:  # Its backlog shows that this device saw the gas first.
        incident.strengths = {device.key.device: 0.0} | incident.strengths
    incident.began, incident.latest = min(incident.began, time_ms), max(incident.latest, time_ms)
    incident.strengths.setdefault(device.key.device, 0.0)
    device.memory.exposure = Exposure(time_ms / 1000, incident=incident.id)
    return device.memory.exposure


def _incident_of(device: WatchedDevice, exposure: Exposure) -> IncidentMemory | None:
    return next((each for each in device.zone.incidents if each.id == exposure.incident), None)


def grow(device: WatchedDevice, exposure: Exposure, channel: Channel, finding: Finding) -> None:
    exposure.peaks[channel.name] = max(exposure.peaks.get(channel.name, 0.0), finding.peak)
    exposure.strength = max(exposure.strength, wording.strength(finding))
    exposure.lasted = max(exposure.lasted, finding.gas_seen - exposure.began)
    if (incident := _incident_of(device, exposure)) and finding.span > 0:
        name, strengths = device.key.device, incident.strengths
        strengths[name] = max(strengths[name], finding.peak / finding.span)
        incident.strongest = max(incident.strongest, name, key=strengths.__getitem__)


def end(device: WatchedDevice, exposure: Exposure, time_ms: int) -> None:
    """Keep the incident open for gas that returns soon, unless it has become stale."""
    incident = _incident_of(device, exposure)
    if incident and time_ms - incident.began < 1000 * DAY:
        incident.latest = max(incident.latest, time_ms)


def identify(
    device: WatchedDevice, exposure: Exposure, detector: Detector, matcher: Matcher
) -> bool:
    """Match the channels' present responses to a signature, and tell whether that is news."""
    responses = {}
    for name, channel in device.channels.items():
        if channel.track != NONE and (track := detector.tracks[channel.track])["ready"]:
            baseline = channel.to_value(track["live"]["expected"])
            value = detector.gauges[channel.gauge]["value"]
            responses[name] = float(response(channel.description.role, value, baseline))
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
        and exposure.lasted <= _REPEATABILITY * known.lasted + MINUTE / 6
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
