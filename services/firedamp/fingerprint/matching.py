"""Finds the published signature that a single exposure resembles."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from firedamp.fingerprint.pattern import LEAST_STRENGTH, pattern, strength
from firedamp_schemas.signatures import Signature

_LEAST_SHARE_OF_CHANNELS = 0.75
_CLEAR_LEAD = 0.8
"""The best match counts only if its distance is at most this share of the runner-up's."""


class Match(NamedTuple):
    signature: str
    distance: float
    """As a share of the signature's tolerance: 0 is identical, and 1 barely matches."""


class Matcher:
    """Matches responses against one site's signatures. It keeps no state between calls."""

    def __init__(self, signatures: Iterable[Signature]) -> None:
        self._known = [(each, np.array(each.noise), np.array(each.examples)) for each in signatures]

    def match(self, responses: Mapping[str, float], model: str | None = None) -> Match | None:
        """The signature that these responses resemble, by channel as `levels.response` gives them.

        None if the exposure is still too weak, resembles nothing, or lies between two signatures.
        """
        found = sorted(self._distances(responses, model))
        if not found:
            return None
        distance, signature, tolerance = found[0]
        if distance > tolerance or (len(found) > 1 and distance > _CLEAR_LEAD * found[1][0]):
            return None
        return Match(signature, distance / tolerance)

    def _distances(
        self, responses: Mapping[str, float], model: str | None
    ) -> Iterable[tuple[float, str, float]]:
        for signature, noise, examples in self._known:
            if model and signature.model and model != signature.model:
                continue
            seen = np.array([responses.get(channel, np.nan) for channel in signature.channels])
            present = np.isfinite(seen)
            if present.mean() < _LEAST_SHARE_OF_CHANNELS:
                continue
            seen, scale, known = seen[present], noise[present], examples[:, present]
            known = known[strength(known, scale) > 0]
            if len(known) and strength(seen, scale) >= LEAST_STRENGTH:
                gaps = np.linalg.norm(pattern(known, scale) - pattern(seen, scale), axis=1)
                yield float(gaps.min()), signature.id, signature.tolerance
