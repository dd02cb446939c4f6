"""Builds the replay report: one page with its data and its chart script inside."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firedamp.alarms.incidents import wording
from firedamp.alarms.panel import AlarmPanel
from firedamp.detection.config import DetectionConfig
from firedamp.domain.inventory import Inventory
from firedamp.domain.phrases import duration
from firedamp.domain.readings import Readings
from firedamp.reports import pages
from firedamp.reports.replay import traces
from firedamp.reports.replay.tally import Course, Tally
from firedamp_schemas.alarms import Kind
from firedamp_schemas.names import DeviceKey

_MOST_CHANNELS = 200


def render(
    title: str,
    tally: Tally,
    batches: Iterable[Readings],
    config: DetectionConfig,
    inventory: Inventory,
) -> str:
    """Make the page from a finished replay, and from the same batches once more."""
    span_ms = tally.last_ms - tally.first_ms + 1
    edges_ms = tally.first_ms + math.ceil(span_ms / traces.STEPS) * np.arange(traces.STEPS + 1)
    panel = AlarmPanel(config, inventory, recorded=True)
    charted = traces.follow(batches, panel, _worth_charting(tally), edges_ms)
    data = {
        "span": [tally.first_ms, tally.last_ms],
        "times": np.minimum(edges_ms[1:] - 1, tally.last_ms).tolist(),
        "devices": [_device(trace, panel) for trace in charted],
        "alarms": [_alarm(course) for course in tally.courses.values()],
    }
    template = pages.templates("firedamp.reports.replay").get_template("replay.html")
    return template.render(
        title=title,
        tally=tally,
        wording=wording,
        kinds=list(Kind),
        data=data,
        duration=duration,
        chart_script=pages.chart_script(),
    )


def _worth_charting(tally: Tally) -> list[DeviceKey]:
    """As many devices as a page can hold, those with the most alarms first."""
    alarms: Counter[DeviceKey] = Counter()
    for (key, _), count in tally.raised.items():
        alarms[key] += count
    chosen, channels = [], 0
    for key in sorted(tally.channels, key=lambda key: (-alarms[key], key)):
        if channels < _MOST_CHANNELS:
            chosen.append(key)
            channels += len(tally.channels[key])
    return chosen


def _rounded(figures: NDArray[np.float64]) -> list[float | None]:
    return [float(f"{figure:.7g}") if math.isfinite(figure) else None for figure in figures]


def _device(trace: traces.Trace, panel: AlarmPanel) -> dict[str, Any]:
    states = panel.state(trace.key).channels
    channels = []
    for name, figures in trace.channels.items():
        series = ("low", "high", "last", "baseline", "threshold")
        channels.append(
            {
                "name": name,
                "role": states[name].role,
                "watched": states[name].direction is not None,
                "habits": [(habit.usual, habit.most) for habit in states[name].habits],
                **dict(zip(series, map(_rounded, figures), strict=True)),
            }
        )
    return {"name": str(trace.key), "channels": channels}


def _alarm(course: Course) -> dict[str, Any]:
    raised = course.raised
    return {
        "device": str(raised.key),
        "kind": raised.kind,
        "channel": raised.causes[0].channel,
        "start": raised.time,
        "end": course.cleared_ms,
    }
