"""This machine's clock, which times every reading that has no time of its own."""

import ctypes
import sys
from collections.abc import Iterator

from firedamp.operations.doctor.diagnosis import ClockOffsets, Diagnosis, fail, ok, warn

TOLERANCE_S = 5
_TURN_ON_NTP = "turn on time synchronisation: `timedatectl set-ntp true`"
_TIME_ERROR = 5
_TIMEX_BYTES = 512  # This is more than `struct timex` takes on any platform.


def check_clock(clocks: ClockOffsets) -> Iterator[Diagnosis]:
    wrong = {party: ahead_s for party, ahead_s in clocks.items() if abs(ahead_s) > TOLERANCE_S}
    for party, ahead_s in wrong.items():
        direction = "ahead of" if ahead_s > 0 else "behind"
        yield fail(
            "clock",
            f"{party} is {abs(ahead_s):,.0f} s {direction} this machine",
            f"on both, {_TURN_ON_NTP}",
        )
    if clocks and not wrong:
        yield ok("clock", f"it agrees with {' and '.join(clocks)}")
    if (state := _kernel_state()) == _TIME_ERROR:
        yield warn("clock", "it is not being kept by a time server", _TURN_ON_NTP)
    elif state is not None:
        yield ok("clock", "it is kept by a time server")


def _kernel_state() -> int | None:
    """What adjtimex(2) returns when asked to change nothing. It answers in a container too."""
    if sys.platform != "linux":
        return None
    state: int = ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(_TIMEX_BYTES))
    return state if state >= 0 else None
