"""An incident's facts in words, the same in commands, pages, reports and notices."""

from firedamp.domain.phrases import duration, number
from firedamp_schemas.incidents import IncidentRecord, Sighting, Verdict

VERDICTS = {
    Verdict.LEAK: "Leak",
    Verdict.VENTING: "Planned venting",
    Verdict.TEST: "Test",
    Verdict.HARMLESS: "Harmless",
    Verdict.FALSE: "False alarm",
}


def place(record: IncidentRecord) -> str:
    return f"{record.site}, {record.zone}" if record.zone else record.site


def lasted(record: IncidentRecord) -> str:
    return "goes on" if record.end is None else duration((record.end - record.start) / 1000)


def source(record: IncidentRecord) -> str | None:
    if record.source and record.source_probability is not None:
        # An estimate is never certain, however its probability rounds.
        return f"{record.source} ({min(record.source_probability, 0.99):.0%} likely)"
    if record.origin == "outside":
        return "outside the site"
    if not record.source and record.latitude is not None and record.longitude is not None:
        return f"near {record.latitude:.5f}, {record.longitude:.5f}"
    return record.source


def rate(record: IncidentRecord) -> str | None:
    if record.rate_kg_h is None:
        return None
    low, high = record.rate_low_kg_h, record.rate_high_kg_h
    interval = "" if low is None or high is None else f" ({number(low, 2)} to {number(high, 2)})"
    return f"{number(record.rate_kg_h, 2)} kg/h{interval}"


def mass(record: IncidentRecord) -> str | None:
    return None if record.mass_kg is None else f"{number(record.mass_kg, 2)} kg"


def peak(sighting: Sighting) -> str | None:
    if sighting.peak is None:
        return None
    return (
        f"{sighting.channel} {number(sighting.peak)}" if sighting.channel else number(sighting.peak)
    )


def verdict(record: IncidentRecord) -> str | None:
    return VERDICTS[record.verdict] if record.verdict else None
