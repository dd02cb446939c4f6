"""What the detector has learned of each channel, as the store keeps it for charts."""

from collections.abc import Iterator
from operator import attrgetter

from firedamp.domain.points import Point
from firedamp_schemas.state import DeviceState

_CHANNEL_FIGURES = ("value", "baseline", "threshold", "drift", "drift_per_month", "twa", "stel")
_figures_of = attrgetter(*_CHANNEL_FIGURES)


def baseline_points(state: DeviceState) -> Iterator[Point]:
    """Each channel's baseline, timed at the last reading so that charts show the two in line."""
    for name, channel in state.channels.items():
        if channel.baseline is not None and state.last_reading is not None:
            figures = zip(_CHANNEL_FIGURES, _figures_of(channel), strict=True)
            yield Point(
                "baseline",
                {"site": state.site, "device": state.device, "channel": name},
                state.last_reading,
                {figure: value for figure, value in figures if value is not None},
            )
