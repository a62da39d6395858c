"""The Matrix algorithm (Yuan and Huang, 2005): a 0/1 matrix of rows by items.

A row holds a candidate of size k if the product of their two vectors is k. Our choice: the product
skips the candidate's zeros, so it is the sum of k columns.
"""

import numpy as np

from bench.survey.levels import Itemset, Mined, Rows, item_range, level_wise


def binary_matrix(rows: Rows) -> np.ndarray:
    matrix = np.zeros((len(rows), item_range(rows)), np.uint8, order="F")
    for number, row in enumerate(rows):
        matrix[number, row] = 1
    return matrix


def mine(rows: Rows, min_count: int) -> Mined:
    matrix = binary_matrix(rows)

    def count(candidates: list[Itemset]) -> dict[Itemset, int]:
        return {c: np.count_nonzero(matrix[:, c].sum(1, np.int16) == len(c)) for c in candidates}

    singles = count([(item,) for item in range(matrix.shape[1])])
    return Mined(level_wise(singles, count, min_count), matrix.size)
