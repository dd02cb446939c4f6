"""Firedamp watches a network of gas sensors for leaks, drift and faults."""

ADVISORY = (
    "Firedamp is advisory. It is not a certified gas detection or safety system: "
    "keep certified detectors and their alarms independent of it."
)
