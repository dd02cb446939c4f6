"""Ways to describe the rows with fewer columns."""

import numpy as np
from sklearn.decomposition import PCA, MiniBatchSparsePCA

from firedamp.analysis.arrays import Floats

COMPONENTS = 10
_PERPLEXITY = 30


def unreduced(points: Floats, seed: int) -> Floats:
    return points


def pca(points: Floats, seed: int) -> Floats:
    model = PCA(min(COMPONENTS, *points.shape), random_state=seed)
    with np.errstate(invalid="ignore"):  # Identical rows have no variance to share out.
        reduced: Floats = model.fit_transform(points)
    return reduced


def sparse_pca(points: Floats, seed: int) -> Floats:
    model = MiniBatchSparsePCA(min(COMPONENTS, *points.shape), batch_size=32, random_state=seed)
    reduced: Floats = model.fit_transform(points)
    return reduced


def tsne(points: Floats, seed: int) -> Floats:
    from openTSNE import TSNE

    model = TSNE(
        perplexity=min(_PERPLEXITY, (len(points) - 1) / 3),
        initialization="pca" if points.shape[1] > 1 else "random",
        random_state=seed,
    )
    return np.array(model.fit(points))
