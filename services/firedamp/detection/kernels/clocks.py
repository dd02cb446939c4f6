"""A device's own time, kept running forwards when its clock is set back."""

from firedamp.clustering.compiled import compiled
from firedamp.detection.kernels.layout import Record
from firedamp.detection.tuning import MINUTE

_LEAST_STEP = 30.0
_PROOF_TIME, _PROOF_ARRIVALS = 2 * MINUTE, 4
_TRUSTED_AFTER = 15 * MINUTE


@compiled(allocates=False, inline=True)
def follow(device: Record, time: float, clock: float, new_arrival: bool) -> float:
    """Advance the device's time, and return how far its clock has been found to have stepped.

    Backlog and repeats come in a rush, between newer readings. Old times that keep pace with
    the receiver's clock, with nothing newer among them, are the present on a clock set back.
    """
    if time > device.time:
        if time - device.time > 3 * device.interval + MINUTE:
            device.resumed = time
        device.time, device.behind_arrivals = time, 0
        if time - device.stepped_at > _TRUSTED_AFTER:
            device.stepped_at = 0.0
        return 0.0
    if device.time - time < _LEAST_STEP or not new_arrival:
        return 0.0
    waited, advanced = clock - device.behind_clock, time - device.behind_time
    if device.behind_arrivals == 0 or abs(advanced - waited) > waited / 4 + 5:
        device.behind_clock, device.behind_time, device.behind_arrivals = clock, time, 1
        return 0.0
    device.behind_arrivals += 1
    if waited < _PROOF_TIME or device.behind_arrivals < _PROOF_ARRIVALS:
        return 0.0
    step: float = device.time + device.interval + waited - time
    device.shift += step
    device.time = device.stepped_at = device.resumed = time + step
    device.behind_arrivals = 0
    return step
