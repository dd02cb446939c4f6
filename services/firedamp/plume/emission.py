"""What is known of one release of gas."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from firedamp.plume.layout import Layout
from firedamp.plume.locating import Origin
from firedamp.plume.releases import Release
from firedamp_schemas.times import MINUTE_MS

_TOGETHER_MS = 30 * MINUTE_MS
_WIDEST_INTERVAL = 100
"""A rate whose ends lie further apart than this factor is no estimate."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Emission:
    """The whole latest estimate of one release. None stands for what is not known."""

    id: str
    site: str
    gas: str
    """A formula, or the channel's name where that is not a concentration of a known gas."""
    time_ms: int
    """The time of the reading that brought this estimate about."""
    start_ms: int
    end_ms: int | None = None
    """This is set once, in hindsight.

    It stays None while the wind points away from every sensor.
    """
    seen_ms: int
    """When its gas last reached a sensor."""
    devices: tuple[str, ...] = ()
    """The devices that its gas has reached, those with most gas first."""
    peaks: tuple[float, ...] = ()
    """The highest minute at each of those devices above its background, in ppm if that is known."""
    origin: Origin = "unknown"
    source: str | None = None
    source_probability: float | None = None
    """The probability of `source` or, where there is none, of `origin`."""
    latitude: float | None = None
    longitude: float | None = None
    region: tuple[tuple[float, float], ...] = ()
    """The corners, as latitude and longitude, of the region that holds it 9 times in 10."""
    rate_kg_h: float | None = None
    rate_low_kg_h: float | None = None
    rate_high_kg_h: float | None = None
    mass_kg: float | None = None

    def is_mixed_with(self, other: "Emission") -> bool:
        """Whether the two are different gases of one leak, which arrive together."""
        together = abs(self.start_ms - other.start_ms) <= _TOGETHER_MS
        return self.gas != other.gas and (together or self.source == other.source is not None)


def emission_of(
    release: Release,
    layout: Layout,
    devices: Sequence[str],
    gas: str,
    molar_mass: float | None,
    time_ms: int,
) -> Emission:
    """A release in the units that people use."""
    emission = Emission(
        id=f"{gas}-{release.found}-{release.number}",
        site=layout.site,
        gas=gas,
        time_ms=time_ms,
        start_ms=release.start * MINUTE_MS,
        end_ms=release.end and release.end * MINUTE_MS,
        seen_ms=release.seen * MINUTE_MS,
        devices=tuple(devices[index] for index in release.sensors),
        peaks=tuple(release.peaks),
    )
    if place := release.place:
        latitude, longitude = layout.ground.degrees(*place.centre[:2])
        emission = replace(
            emission,
            origin=place.origin,
            source=place.source,
            source_probability=round(place.probability, 2),
            latitude=latitude,
            longitude=longitude,
            region=tuple(layout.ground.degrees(*corner) for corner in place.outline()),
        )
    if release.rate and molar_mass:
        low, rate, high = (molar_mass * each for each in release.rate.quantiles())
        hours = ((release.end or release.seen) - release.start) / 60
        if high < _WIDEST_INTERVAL * low:
            emission = replace(
                emission,
                rate_kg_h=_rounded(rate),
                rate_low_kg_h=_rounded(low),
                rate_high_kg_h=_rounded(high),
                mass_kg=_rounded(rate * hours),
            )
    return emission


def _rounded(value: float) -> float:
    return float(f"{value:.3g}")
