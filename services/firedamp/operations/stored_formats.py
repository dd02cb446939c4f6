"""Everything that Firedamp stores, with the ordered steps that lead to its present form.

Each list of steps lies beside the code that reads its format. This is the index of them all, and a
new format belongs here too. The edge agent is installed apart, so its spool is missing: its steps
are `MIGRATIONS` in `firedamp_edge/core/spool_format.py`.
"""

from collections.abc import Mapping, Sized

from firedamp.alarms import snapshot
from firedamp.clustering import archive
from firedamp.detection import saved
from firedamp.state.tables import TABLES
from firedamp.store import versions as points
from firedamp_schemas import versions as messages


def present_versions() -> dict[str, int]:
    """A table's first step creates it. Anything else is of version 1 until it has a step."""
    steps: dict[str, Sized] = {
        "a device's records": snapshot.DEVICE.steps,
        "a site's records": snapshot.SITE.steps,
        "what the detector learned": saved.STEPS,
        "saved clusterers": archive.STEPS,
        **{f"the store's {name} points": each for name, each in points.STEPS.items()},
        **{f"retained {name} messages": each for name, each in messages.STEPS.items()},
    }
    tables = {f"the table {name}": len(each) for name, each in TABLES.items()}
    return tables | {name: len(each) + 1 for name, each in steps.items()}


def too_new(versions: Mapping[str, int]) -> list[str]:
    """Those that only a later release can read. A format that is unknown here is never opened."""
    present = present_versions()
    return [name for name, version in versions.items() if version > present.get(name, version)]
