"""The report's charts, as plain figures for plotly.js."""

import html
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import PCA

from firedamp.analysis.arrays import Integers, sample_rows
from firedamp.analysis.choice import Trial
from firedamp.analysis.history.conclusions import Conclusions
from firedamp.analysis.history.result import drifts
from firedamp.analysis.history.signatures import Gases
from firedamp.domain.time import Span
from firedamp.fingerprint.pattern import Floats
from firedamp_schemas.signatures import Signature
from firedamp_schemas.times import MINUTE_MS

Figure = dict[str, Any]

_MOST_MARKS = 5_000
_MOST_ROWS = 30
_MOST_GASES = 8
"""As many as there are colours. The most frequent come first."""
_GREY = "#8a94a0"


def timeline(conclusions: Conclusions, window: Span) -> Figure:
    """The highest exposures, by time and device."""
    shown = sorted(conclusions.exposures, key=lambda each: -each.height)[:_MOST_MARKS][::-1]
    devices = sorted({_text(each.device.device) for each in shown}, reverse=True)
    trace = {
        "mode": "markers",
        "x": [each.start_ms for each in shown],
        "y": [_text(each.device.device) for each in shown],
        "customdata": [[(each.end_ms - each.start_ms) / MINUTE_MS, each.height] for each in shown],
        "marker": {"size": [round(4 + 3 * float(np.log10(each.height)), 1) for each in shown]},
        "opacity": 0.7,
        "hovertemplate": "%{y}, %{x}<br>%{customdata[0]:.1f} min, "
        "%{customdata[1]:.0f} spreads high<extra></extra>",
    }
    return _figure(
        [trace],
        xaxis={"type": "date", "range": list(window)},
        yaxis={"type": "category", "categoryarray": devices},
        height=130 + 20 * min(len(devices), _MOST_ROWS),
    )


def regimes(conclusions: Conclusions) -> Figure:
    """A histogram of the sampled readings' heights, by regime."""
    heights, labels = (
        np.arcsinh(conclusions.regimes.heights.clip(min=-10)),
        conclusions.regimes.labels,
    )
    edges = np.histogram_bin_edges(heights, 60)
    traces: list[Figure] = [
        {
            "type": "bar",
            "name": f"gas level {label}" if label else "clean air",
            "x": _rounded((edges[1:] + edges[:-1]) / 2),
            "y": np.histogram(heights[labels == label], edges)[0].tolist(),
            "marker": {} if label else {"color": _GREY},
            "hovertemplate": "%{y} readings",
        }
        for label in range(labels.max() + 1)
    ]
    ticks = [-10, -1, 0, 1, 10, 100, 1_000, 10_000, 100_000]
    axis = {
        "title": {"text": "spreads above the baseline"},
        "tickvals": _rounded(np.arcsinh(ticks)),
        "ticktext": [f"{tick:,}" for tick in ticks],
    }
    readings = {"title": {"text": "sampled readings"}}
    return _figure(traces, xaxis=axis, yaxis=readings, barmode="stack", bargap=0, showlegend=True)


def gas_map(gases: Gases, names: Mapping[str, str]) -> Figure:
    """The exposures' patterns, in the plane that shows most of their differences."""
    devices = np.array([_text(each.exposure.device.device) for each in gases.exposures.measured])
    titles = [_title(signature, names) for signature in gases.signatures]
    return _map(gases.exposures.patterns, gases.labels, titles, devices)


def cluster_map(points: Floats, labels: Integers) -> Figure:
    """The same for a table's samples, which are known by their numbers."""
    rows = sample_rows(len(points), _MOST_MARKS, seed=0)
    titles = [f"cluster {label}" for label in range(labels.max() + 1)]
    return _map(points[rows], labels[rows], titles, np.char.mod("sample %d", rows + 1))


def _map(
    points: Floats, labels: Integers, titles: Sequence[str], hints: NDArray[np.str_]
) -> Figure:
    plane = np.zeros((len(points), 2))
    if np.ptp(points, axis=0).any():
        width = min(2, points.shape[1])
        plane[:, :width] = PCA(width, svd_solver="full").fit_transform(points)
    traces = [
        {
            "mode": "markers",
            "name": title,
            "x": _rounded(plane[labels == label, 0]),
            "y": _rounded(plane[labels == label, 1]),
            "hovertext": hints[labels == label].tolist(),
            "marker": {"size": 9, "opacity": 0.75},
        }
        for label, title in enumerate(titles[:_MOST_GASES])
    ]
    return _figure(
        traces,
        xaxis={"title": {"text": "first principal component"}},
        yaxis={"title": {"text": "second"}, "scaleanchor": "x"},
        showlegend=True,
    )


def scores_by_count(trials: Sequence[Trial]) -> Figure:
    traces = []
    for pipeline, group in groupby(trials, lambda each: str(each.pipeline)):
        counts, scores = zip(*sorted((each.clusters, each.score) for each in group), strict=True)
        traces.append({"mode": "lines+markers", "name": pipeline, "x": counts, "y": scores})
    return _figure(
        traces,
        xaxis={"type": "category", "title": {"text": "clusters"}},
        yaxis={"title": {"text": "score"}},
        height=300,
    )


def gas_shapes(gases: Gases, names: Mapping[str, str]) -> Figure:
    """Each signature's typical response, by channel."""
    traces = []
    for signature in gases.signatures[:_MOST_GASES]:
        signal = np.array(signature.examples[0]) / signature.noise
        traces.append(
            {
                "mode": "lines+markers",
                "name": _title(signature, names),
                "x": [_text(channel) for channel in signature.channels],
                "y": _rounded(signal / signal.max()),
            }
        )
    share = {"title": {"text": "share of the strongest channel"}, "tickformat": ".0%"}
    return _figure(traces, xaxis={"type": "category"}, yaxis=share, showlegend=True)


def drift(conclusions: Conclusions) -> Figure | None:
    """The channels whose baselines move fastest. None if no rate is known."""
    several = len(conclusions.sensor_type.channels) > 1
    rates = {
        _text(f"{each.device} {each.channel}" if several else each.device): rate
        for each in drifts(conclusions)
        if (rate := each.drift.percent_per_month) is not None
    }
    fastest = sorted(rates, key=lambda name: abs(rates[name]))[-_MOST_ROWS // 2 :]
    if not fastest:
        return None
    trace = {
        "type": "bar",
        "orientation": "h",
        "x": [round(rates[name], 2) for name in fastest],
        "y": fastest,
        "hovertemplate": "%{y}: %{x}% a month<extra></extra>",
    }
    return _figure(
        [trace],
        xaxis={"title": {"text": "per cent a month"}},
        yaxis={"type": "category"},
        height=110 + 20 * len(fastest),
    )


def _figure(traces: Sequence[Figure], **layout: Any) -> Figure:
    return {"data": traces, "layout": {"height": 320, **layout}}


def _title(signature: Signature, names: Mapping[str, str]) -> str:
    return _text(names.get(signature.id, signature.id))


def _text(name: str) -> str:
    """plotly reads a little HTML in its labels."""
    return html.escape(name, quote=False)


def _rounded(values: Floats) -> list[float]:
    return [round(value, 4) for value in values.tolist()]
