"""What a device's newest readings show. An alarm lags behind them, since it is slow to clear."""

from collections.abc import Container

from firedamp.alarms import device_state, wording
from firedamp.alarms.lifecycle import WatchedDevice
from firedamp.alarms.memory import Reason
from firedamp.detection.detector import Detector
from firedamp.detection.findings import Condition
from firedamp.domain.errors import FiredampError
from firedamp_schemas.alarms import GAS_KINDS, Kind

_AVERAGES = frozenset({"twa", "stel"})


def gas_by_channel(device: WatchedDevice, detector: Detector) -> dict[str, float]:
    """How far each channel that shows gas is past its leak threshold or a set point."""
    shown = {}
    for name, channel in device.channels.items():
        state = device_state.of_channel(device, detector, channel)
        edges = [(state.threshold, state.direction == "falls")]
        edges += [wording.set_point(channel, code) for code in ("low", "high")]
        if state.value is not None:
            past = [
                edge - state.value if falling else state.value - edge
                for edge, falling in edges
                if edge is not None
            ]
            if past and max(past) >= 0:
                shown[name] = max(past)
    return shown


def interval_s(device: WatchedDevice, detector: Detector) -> float:
    return detector.device_summary(device.row).interval


def is_silent(device: WatchedDevice, detector: Detector) -> bool:
    return detector.device_summary(device.row).is_silent


def await_afresh(device: WatchedDevice, detector: Detector) -> None:
    """Keep only the baselines. The device may be gone, so its silence is no fault."""
    detector.stop_expecting(device.row)
    detector.set_paused(device.row, False)
    for channel in device.channels.values():
        detector.dismiss(channel, ~Condition(0))


def is_forgotten(device: WatchedDevice, detector: Detector) -> bool:
    return device.memory.forgotten and not detector.device_summary(device.row).expected


def gas_reasons(device: WatchedDevice) -> list[tuple[Kind, str, Reason]]:
    """The reasons that show gas in the air now. An average may be of gas that has gone."""
    return [
        (kind, name, reason)
        for kind, alarm in device.memory.alarms.items()
        if kind in GAS_KINDS
        for name, reason in alarm.reasons.items()
        if not reason.late and reason.code not in _AVERAGES
    ]


def require_clean_air(
    device: WatchedDevice, channels: Container[str], *, but_test_gas: bool = False
) -> None:
    """Refuse to take the air for clean while an alarm says that it is not."""
    for kind, _, reason in gas_reasons(device):
        if reason.channel in channels and not (but_test_gas and device.alarm(kind).began_aside):
            raise FiredampError(
                f"a {kind} alarm stands ({reason.summary}), and the gas would be learned as clean "
                "air: check with another instrument, then confirm that the air is clean "
                "(--air-is-clean)"
            )


def restate_reasons(device: WatchedDevice, detector: Detector) -> None:
    """Put the newest values into the reasons, for an event that no reading has caused."""
    for _, _, reason in gas_reasons(device):
        if channel := device.channels.get(reason.channel or ""):
            value = device_state.of_channel(device, detector, channel).value
            if value is not None:
                wording.restate(reason, channel, value)
