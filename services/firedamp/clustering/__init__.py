"""Stream clustering, outlier detection and control charts, with river's interface.

Each class is imported on first use, so that users of `kernels` load no more than they need.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from firedamp.clustering.checks import ClusteringError as ClusteringError
    from firedamp.clustering.cluscta import ClusCTAMEWMA as ClusCTAMEWMA
    from firedamp.clustering.clusterer import Clusters as Clusters
    from firedamp.clustering.clustream import CluStream as CluStream
    from firedamp.clustering.clustree import ClusTree as ClusTree
    from firedamp.clustering.denstream import DenStream as DenStream
    from firedamp.clustering.mcod import MCOD as MCOD
    from firedamp.clustering.mewma import MEWMA as MEWMA
    from firedamp.clustering.streamkm import StreamKMPlusPlus as StreamKMPlusPlus

_MODULES = {
    "ClusCTAMEWMA": "cluscta",
    "CluStream": "clustream",
    "ClusTree": "clustree",
    "ClusteringError": "checks",
    "Clusters": "clusterer",
    "DenStream": "denstream",
    "MCOD": "mcod",
    "MEWMA": "mewma",
    "StreamKMPlusPlus": "streamkm",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
