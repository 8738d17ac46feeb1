"""Gram matrices of delay vectors, from products of samples a lag apart."""

import numpy as np
from numba import njit
from scipy.linalg import lapack

from engine.arrays import FloatArray


@njit(cache=True, nogil=True, fastmath=True)
def lagged_products(rows: FloatArray, size: int) -> FloatArray:
    """As (lags, samples): each sample times the one a lag later, summed over the rows."""
    products = np.zeros((size, rows.shape[1]))
    for row in rows:
        for lag in range(size):
            out, later = products[lag], row[lag:]
            for i in range(len(later)):
                out[i] += row[i] * later[i]
    return products


@njit(cache=True, nogil=True, fastmath=True)
def delay_gram(products: FloatArray, weights: FloatArray) -> FloatArray:
    """The sum of v v' over the delay vectors v, each weighted by where it starts."""
    size = len(products)
    gram = np.empty((size, size))
    for lag in range(size):
        for first in range(size - lag):
            terms, total = products[lag, first:], 0.0
            for start in range(len(weights)):
                total += weights[start] * terms[start]
            gram[first, first + lag] = gram[first + lag, first] = total
    return gram


@njit(cache=True, nogil=True, fastmath=True)
def gram_traces(products: FloatArray, matrix: FloatArray) -> FloatArray:
    """For each start, the sum of v' M v over its delay vectors. M is symmetric."""
    size = len(products)
    traces = np.zeros(products.shape[1] - size + 1)
    for lag in range(size):
        for first in range(size - lag):
            terms, factor = products[lag, first:], matrix[first, first + lag] * (2 if lag else 1)
            for start in range(len(traces)):
                traces[start] += factor * terms[start]
    return traces


def solve_positive(matrix: FloatArray, right: FloatArray) -> FloatArray:
    """LAPACK's Cholesky solver, directly: at these sizes the wrappers cost more than the work."""
    _, solution, failed = lapack.dposv(matrix, right)
    return np.linalg.lstsq(matrix, right)[0] if failed else solution
