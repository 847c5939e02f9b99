"""The contestants of benchmarks/labeling.py.

Each takes a table, its true labels, rising budgets and a seed, starts with no label, and yields for each
budget the rows that it asked about and its prediction for every row.
"""

from functools import partial

import numpy as np
from scipy.sparse.csgraph import connected_components
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances_argmin, pairwise_distances_argmin_min
from sklearn.neighbors import NearestNeighbors

from starlace import Labeler


def starlace(X, y, budgets, seed, method="pagerank"):
    labeler, asked = Labeler(X, method=method, seed=seed), []
    for budget in budgets:
        while len(asked) < budget:
            row = labeler.suggest(1)[0]
            labeler.teach(row, y[row])
            asked.append(row)
        yield list(asked), labeler.predict()


def nearest_label(X, y, asked):
    return asked, y[asked][pairwise_distances_argmin(X, X[asked])]


def random_picks(X, y, budgets, seed):
    order = np.random.default_rng(seed).permutation(len(X))
    for budget in budgets:
        yield nearest_label(X, y, order[:budget])


def medoids(X, y, budgets, seed):
    """The rows nearest to k-means' centres, clustered afresh for each budget."""
    for budget in budgets:
        centres = KMeans(budget, n_init=3, random_state=seed).fit(X).cluster_centers_
        yield nearest_label(X, y, pairwise_distances_argmin(centres, X))


def typiclust(X, y, budgets, seed):
    """One batch, chosen afresh for each budget."""
    from skactiveml.pool import TypiClust

    for budget in budgets:
        strategy = TypiClust(random_state=seed, cluster_algo_dict={"random_state": seed})
        yield nearest_label(X, y, strategy.query(X, np.full(len(X), np.nan), batch_size=budget))


def joined(weights, X):
    """Link each piece of a graph to the nearest row outside it: Poisson reweighting diverges on pieces."""
    weights = weights.tolil()
    while (piece := connected_components(weights)[1]).any():
        inside, outside = np.flatnonzero(piece == 0), np.flatnonzero(piece)
        nearest, distances = pairwise_distances_argmin_min(X[inside], X[outside])
        a, b = inside[distances.argmin()], outside[nearest[distances.argmin()]]
        weights[a, b] = weights[b, a] = np.exp(-4)  # the weight of a last neighbour
    return weights.tocsr()


def graph_learning(X, y, budgets, seed, rule):
    """Laplace learning, reweighted by Poisson and with decay, on the graph of 10 nearest neighbours."""
    import graphlearning as gl

    _, rows, node = np.unique(X, axis=0, return_index=True, return_inverse=True)  # copies would give 0/0
    distances, neighbors = NearestNeighbors(n_neighbors=11).fit(X[rows]).kneighbors(X[rows])
    weights = joined(gl.weightmatrix.knn(None, 10, knn_data=(neighbors, distances)), X[rows])
    model = gl.ssl.laplace(weights, reweighting="poisson", tau=0.001)
    if rule == "minimum norm":
        acquisition = gl.active_learning.unc_sampling("unc_2norm")
    else:
        values, vectors = model.graph.eigen_decomp(normalization="normalized", k=50)
        acquisition = getattr(gl.active_learning, rule)(np.diag(1 / (np.abs(values) + 0.001)), vectors)

    def fit():
        classes, codes = np.unique(y[rows[asked]], return_inverse=True)
        scores = model.fit(np.array(asked), codes)
        return classes, np.hstack([scores, np.zeros((len(rows), int(len(classes) == 1)))])

    asked = [np.random.default_rng(seed).integers(len(rows))]
    acquisition.update(asked, None)
    for budget in budgets:
        while len(asked) < budget:
            candidates = np.setdiff1d(np.arange(len(rows)), asked)
            asked.append(candidates[acquisition.compute(fit()[1], candidates).argmax()])
            acquisition.update(asked[-1:], None)
        classes, scores = fit()
        yield rows[asked], classes[scores[:, : len(classes)].argmax(axis=1)][node]


CONTESTANTS = {
    "Starlace": starlace,
    "PAL": partial(starlace, method="pal"),
    "graphlearning, minimum norm": partial(graph_learning, rule="minimum norm"),
    "graphlearning, V-optimal": partial(graph_learning, rule="var_opt"),
    "graphlearning, model change": partial(graph_learning, rule="model_change_var_opt"),
    "k-means medoids": medoids,
    "TypiClust": typiclust,
    "random": random_picks,
}
