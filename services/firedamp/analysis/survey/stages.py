"""Every stage of the survey by name. A pipeline is one row from each table."""

from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple

from firedamp.analysis.arrays import Floats, Mask
from firedamp.analysis.survey import clusterers, constrained, outliers, reductions

# Methods whose memory or time grows with the square of the rows see no more than this.
_FEW, _SOME, _MANY = 1_500, 8_000, 20_000


class Reduction(NamedTuple):
    apply: Callable[[Floats, int], Floats]
    most_rows: int | None = None


class Method(NamedTuple):
    apply: clusterers.Clusterer
    most_rows: int | None = None
    clusters: Literal["needed", "optional", "found"] = "needed"
    """Whether it must be told the number of clusters, may be, or always finds its own."""
    constrained: bool = False
    note: str | None = None


OUTLIERS: dict[str, Callable[[Floats, int], Mask]] = {
    "none": outliers.no_outliers,
    "isolation-forest": outliers.isolation_forest,
    "extended-isolation-forest": outliers.extended_isolation_forest,
}

REDUCTIONS = {
    "none": Reduction(reductions.unreduced),
    "pca": Reduction(reductions.pca),
    "sparse-pca": Reduction(reductions.sparse_pca, _MANY),
    "tsne": Reduction(reductions.tsne, _MANY),
}

METHODS = {
    "kmeans": Method(partial(clusterers.k_means, start="random")),
    "kmeans++": Method(partial(clusterers.k_means, start="k-means++")),
    "mini-batch-kmeans": Method(clusterers.mini_batch_k_means),
    "kmedians": Method(clusterers.k_medians),
    "kmedoids": Method(clusterers.k_medoids, _SOME),
    "gmm": Method(clusterers.gaussian_mixture),
    "gmm-aic": Method(
        partial(clusterers.chosen_gaussian_mixture, criterion="aic"), _MANY, "optional"
    ),
    "gmm-bic": Method(
        partial(clusterers.chosen_gaussian_mixture, criterion="bic"), _MANY, "optional"
    ),
    "gmm-icl": Method(
        partial(clusterers.chosen_gaussian_mixture, criterion="icl"), _MANY, "optional"
    ),
    "mean-shift": Method(clusterers.mean_shift, _FEW, "found"),
    "dbscan": Method(clusterers.dbscan, _SOME, "found"),
    "hdbscan": Method(clusterers.hdbscan, _SOME, "found"),
    "single": Method(partial(clusterers.agglomerative, linkage="single"), _MANY),
    "complete": Method(partial(clusterers.agglomerative, linkage="complete"), _SOME),
    "average": Method(partial(clusterers.agglomerative, linkage="average"), _SOME),
    "ward": Method(partial(clusterers.agglomerative, linkage="ward"), _SOME),
    "divisive": Method(clusterers.divisive),
    "birch": Method(clusterers.birch, _SOME),
    "spectral": Method(
        clusterers.spectral, _SOME, note="spectral used a sparse graph of nearest neighbours"
    ),
    "affinity-propagation": Method(clusterers.affinity_propagation, _FEW, "found"),
    "seeded-kmeans": Method(constrained.seeded, constrained=True),
    "constrained-kmeans": Method(constrained.constrained, constrained=True),
    "cop-kmeans": Method(constrained.cop, constrained=True),
    "min-size-kmeans": Method(constrained.minimum_size),
    "pck-means": Method(constrained.pck, constrained=True),
    "mk-means": Method(constrained.mk, constrained=True),
    "mpck-means": Method(constrained.mpck, constrained=True),
}
