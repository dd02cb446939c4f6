"""The gas behind an alarm that the panel no longer remembers, from the figures in its events."""

from firedamp.alarms import device_state
from firedamp.alarms.lifecycle import WatchedDevice
from firedamp.alarms.memory import Exposure
from firedamp.detection.detector import Detector
from firedamp.domain.levels import to_level
from firedamp_schemas.exposures import PastExposure


def rebuild(device: WatchedDevice, detector: Detector, past: PastExposure) -> Exposure:
    """Rebuild an exposure, with its strength in today's thresholds.

    Channels that have no baseline are left out.
    """
    exposure = Exposure(0.0, lasted=past.duration_s, signature=past.signature)
    for name, response in past.channels.items():
        if (channel := device.channels.get(name)) is None:
            continue
        state = device_state.of_channel(device, detector, channel)
        if state.baseline is None or state.threshold is None:
            continue
        values = [response.baseline, response.peak, state.baseline, state.threshold]
        then, peak, clean, threshold = to_level(channel.description.role, values).tolist()
        if peak > then and threshold > clean:
            exposure.peaks[name] = peak - then
            exposure.strength = max(exposure.strength, (peak - then) / (threshold - clean))
    return exposure
