"""The detector's settings. The defaults are meant for every sensor, scale and rate."""

from pydantic import BaseModel, ConfigDict, Field

from firedamp_schemas.alarms import Kind


class DetectionConfig(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    sensitivity: float = Field(
        default=1.0, ge=0.1, le=10, description="2 halves every leak threshold; 0.5 doubles it."
    )
    warm_up_s: float = Field(
        default=60, ge=0, description="The least time for which a new sensor is only observed."
    )
    clear_after_s: float = Field(
        default=600, ge=0, description="How long the gas must be gone before a leak alarm clears."
    )
    drift_percent: float = Field(
        default=10, gt=0, description="The change since calibration that is reported as drift."
    )
    silent_after_s: float = Field(
        default=120,
        gt=0,
        description="The shortest silence that is a fault. Slow devices get three intervals.",
    )
    frozen_after_s: float = Field(
        default=3600,
        gt=0,
        description="The shortest time at one value that is a fault, where it should move.",
    )
    incident_gap_s: float = Field(
        default=1800,
        ge=0,
        description="Leak alarms in a zone this close together are one incident.",
    )
    escalate_after_s: float = Field(
        default=900, gt=0, description="When an unacknowledged high or critical alarm is repeated."
    )
    latching: frozenset[Kind] = Field(
        default=frozenset({Kind.LIMIT}),
        description="The kinds of alarm that, once critical, stand until they are reset.",
    )
    max_shelve_s: float = Field(default=7 * 86_400, gt=0, description="The longest shelving.")
    calibration_interval_days: float = Field(
        default=180, gt=0, description="When the next calibration is due after a recorded one."
    )
    methane_lel_percent: float = Field(
        default=4.4, gt=0, description="Methane's lower explosive limit: 4.4 (IEC) or 5.0 (US)."
    )
    max_devices: int = Field(
        default=50_000, gt=0, description="Further devices are not watched, and raise one fault."
    )
    max_channels: int = Field(
        default=128, gt=0, description="A device's further channels are not watched: a fault."
    )
    max_total_channels: int = Field(
        default=400_000, gt=0, description="The same over all devices. A gas channel takes 10 kB."
    )
