"""Turns tonight's gases into signatures, which keep the ids of the ones that they continue."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from firedamp.analysis.arrays import Floats, Integers, count_clusters
from firedamp.analysis.history.gases import Exposures, GasClustering, find_gases
from firedamp.analysis.metrics import internal_scores
from firedamp.fingerprint.matching import Matcher
from firedamp.fingerprint.pattern import pattern
from firedamp_schemas.signatures import Signature

MOST_EXAMPLES = 24


@dataclass(frozen=True)
class SensorType:
    model: str | None
    channels: tuple[str, ...]

    def __str__(self) -> str:
        """A name that fits a tag, and that no other type has."""
        listed = "+".join(self.channels)
        if len(listed) > 40 and len(self.channels) > 1:
            listed = f"{self.channels[0]} and {len(self.channels) - 1} more, {_digest(listed)}"
        return f"{self.model} ({listed})" if self.model else listed

    def owns(self, signature: Signature) -> bool:
        same_model = None in (self.model, signature.model) or self.model == signature.model
        return same_model and tuple(signature.channels) == self.channels


@dataclass(frozen=True)
class Gases:
    exposures: Exposures
    labels: Integers
    signatures: list[Signature]
    """One for each label."""
    retired: list[Signature]
    """Earlier signatures that have turned out to be part of another."""
    method: str
    scores: dict[str, float]


def learn_signatures(
    sensor_type: SensorType,
    exposures: Exposures,
    earlier: Sequence[Signature],
    names: Mapping[str, str],
    method: GasClustering,
) -> Gases:
    """`names` has what operators call the earlier signatures, by id."""
    earlier = [each for each in earlier if sensor_type.owns(each)]
    matcher = Matcher(earlier)
    matches = (
        matcher.match(dict(zip(sensor_type.channels, responses, strict=True)))
        for responses in exposures.responses
    )
    known = [match and match.signature for match in matches]
    called = [names.get(each or "", "").casefold() or None for each in known]
    labels, how = find_gases(exposures, known, called, method)

    votes = _votes(exposures, labels, known, earlier)
    heirs = _heirs(votes, np.array([each.id in names for each in earlier]))
    merged = [at for at in np.flatnonzero(votes.any(axis=0)) if at not in heirs.values()]
    taken = {each.id for each in earlier}
    signatures = []
    for label in range(len(votes)):
        own = [earlier[heirs[label]]] if label in heirs else []
        own += [earlier[at] for at in merged if votes[:, at].argmax() == label]
        rows = np.flatnonzero(labels == label)
        identity = own[0].id if label in heirs else _new_id(exposures, rows[0], taken)
        times = [*exposures.times[rows], *(t for s in own for t in (s.first_seen, s.last_seen))]
        signatures.append(
            Signature(
                id=identity,
                model=sensor_type.model,
                channels=list(sensor_type.channels),
                noise=_rounded(exposures.noise),
                examples=_examples(exposures, labels, label, own, method.tolerance),
                tolerance=method.tolerance,
                exposures=len(rows),
                first_seen=int(min(times)),
                last_seen=int(max(times)),
            )
        )
    scores = internal_scores(exposures.patterns, labels)
    return Gases(exposures, labels, signatures, [earlier[at] for at in merged], how, scores)


def _votes(
    exposures: Exposures,
    labels: Integers,
    known: Sequence[str | None],
    earlier: Sequence[Signature],
) -> Floats:
    """Gases by earlier signatures. Exposures that a signature was learned from count most."""
    votes = np.zeros((count_clusters(labels), len(earlier)))
    for at, signature in enumerate(earlier):
        rows = np.array([each == signature.id for each in known]) & (labels >= 0)
        weights = np.where(exposures.times[rows] <= signature.last_seen, 1, 0.01)
        votes[:, at] = np.bincount(labels[rows], weights, len(votes))
    return votes


def _heirs(votes: Floats, named: Floats) -> dict[int, int]:
    """For each gas that continues an earlier signature, which one. A named one goes first."""
    claims = votes * np.where(named, 1e6, 1)
    gases, signatures = linear_sum_assignment(claims, maximize=True)
    return {int(g): int(s) for g, s in zip(gases, signatures, strict=True) if votes[g, s]}


def _new_id(exposures: Exposures, row: int, taken: set[str]) -> str:
    """From its first exposure. A counter could hand an old name to a new gas after a data loss."""
    first = exposures.measured[row].exposure
    identity = f"gas-{_digest(f'{first.device} {first.start_ms}')}"
    while identity in taken:
        identity = f"gas-{_digest(identity)}"
    return identity


def _examples(
    exposures: Exposures, labels: Integers, label: int, earlier: list[Signature], tolerance: float
) -> list[list[float]]:
    """A few responses that span the gas: tonight's, then earlier ones that no other gas claims."""
    own = labels == label
    centre = exposures.patterns[own].mean(axis=0)
    typical_first = np.argsort(cdist([centre], exposures.patterns[own])[0], kind="stable")
    candidates = exposures.responses[own][typical_first]
    if earlier:
        old = np.concatenate([each.examples for each in earlier])
        gaps = cdist(pattern(old, exposures.noise), exposures.patterns)
        claimed = ~own[gaps.argmin(axis=1)] & (gaps.min(axis=1) <= tolerance)
        candidates = np.concatenate([candidates, old[~claimed]])
    patterns = pattern(candidates, exposures.noise)
    chosen = [0]
    for row in range(1, len(patterns)):
        if (
            len(chosen) < MOST_EXAMPLES
            and cdist(patterns[[row]], patterns[chosen]).min() > tolerance / 3
        ):
            chosen.append(row)
    return [_rounded(candidates[row]) for row in chosen]


def _rounded(values: Floats) -> list[float]:
    return [float(f"{value:.4g}") for value in values]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:6]
