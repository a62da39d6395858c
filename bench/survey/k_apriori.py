"""K-Apriori (Annie and Kumar, 2012): Wiener-filter the 0/1 rows, cluster, and mine each cluster.

It is not exact. The survey names only the ingredients, so these are our choices: a window of three
items, four clusters, ten rounds of k-means from seeded rows, and the same minimum count in each
cluster. A set's count is the sum over the clusters where it is frequent. So all that it reports is
frequent, but counts may be low, and a set spread thinly over the clusters is missed.
"""

from collections import Counter

import numpy as np

from bench.survey import apriori
from bench.survey.levels import Itemset, Mined, Rows
from bench.survey.matrix import binary_matrix

CLUSTERS, ROUNDS = 4, 10


def wiener(matrix: np.ndarray) -> np.ndarray:
    padded = np.pad(matrix.astype(np.float32), ((0, 0), (1, 1)))
    mean = (padded[:, :-2] + padded[:, 1:-1] + padded[:, 2:]) / 3
    variance = mean - mean**2  # the values are 0 and 1
    gain = np.maximum(variance - variance.mean(), 0) / np.maximum(variance, 1e-9)
    return mean + gain * (matrix - mean)


def k_means(points: np.ndarray) -> np.ndarray:
    centres = np.random.default_rng(0).choice(points, CLUSTERS)
    for _ in range(ROUNDS):
        nearest = ((centres**2).sum(1) - 2 * points @ centres.T).argmin(1)
        for cluster in np.unique(nearest):
            centres[cluster] = points[nearest == cluster].mean(0)
    return nearest


def mine(rows: Rows, min_count: int) -> Mined:
    points = wiener(binary_matrix(rows))
    nearest, largest = k_means(points), 0
    supports: Counter[Itemset] = Counter()
    for cluster in range(CLUSTERS):
        found = apriori.mine([rows[i] for i in np.flatnonzero(nearest == cluster)], min_count)
        supports.update(found.supports)
        largest = max(largest, found.cells)
    return Mined(dict(supports), points.size + largest)
