"""Weather channels in standard units, whatever their device reports in."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from firedamp.domain import units
from firedamp.domain.channels import Role
from firedamp.domain.setpoints import Description

_AIR_PASCALS = 50_000, 110_000
# The air's pressure varies so little that its size gives its unit away.
_USUAL_PRESSURE_UNITS = [units.BY_SPELLING[name] for name in ("pa", "hpa", "kpa", "inhg", "bar")]


def in_standard_unit(description: Description, values: ArrayLike) -> NDArray[np.float64]:
    """Metres a second, degrees, pascals or degrees Celsius. NaN where the unit is not known."""
    sent = np.asarray(values, np.float64)
    unit = units.unit_named(description.unit or "")
    if description.unit and unit is None:
        return np.full_like(sent, np.nan)
    if description.role is Role.PRESSURE:
        least, most = _AIR_PASCALS
        pascals = [sent * each.scale for each in ([unit] if unit else _USUAL_PRESSURE_UNITS)]
        return np.select([(least <= each) & (each <= most) for each in pascals], pascals, np.nan)
    if unit is None or description.role is Role.HUMIDITY:
        return sent
    return sent * unit.scale + unit.offset
