# mypy: disable-error-code="valid-type"
"""The hypergeometric tail behind Fisher's exact test.

One term comes from the saddle-point form of the binomial density, because differences of
log-factorials lose six digits at a billion rows. Each further term follows from the one before.
"""

from typing import Any

import cython
import numpy as np
from cython import double
from cython.cimports.cpython.exc import PyErr_CheckSignals
from cython.cimports.libc.math import M_PI, exp, fabs, log, log1p

from tallytree.errors import require_compiled
from tallytree.resources.workers import check_stop

require_compiled(cython.compiled, __name__)


def log_upper_tails(both: Any, antecedent: Any, consequent: Any, total: double) -> Any:
    """For each rule, the log of the chance that such sides share at least `both` rows."""
    met: cython.const[double][:] = both
    left: cython.const[double][:] = antecedent
    right: cython.const[double][:] = consequent
    result = np.empty(len(both))
    tails: double[::1] = result
    start: cython.Py_ssize_t
    rule: cython.Py_ssize_t
    for start in range(0, len(both), 256):
        with cython.nogil:
            for rule in range(start, min(start + 256, tails.shape[0])):
                tails[rule] = _upper_tail(met[rule], left[rule], right[rule], total)
        PyErr_CheckSignals()
        check_stop()
    return result


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _upper_tail(both: double, left: double, right: double, total: double) -> double:
    if both <= max(0.0, left + right - total):
        return 0.0
    if both * total > left * right:
        return _falling_tail(both, left, right, total)
    # The other tail is the upper one of the antecedent without the consequent.
    return log1p(-exp(_falling_tail(left - both + 1, left, total - right, total)))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _falling_tail(both: double, left: double, right: double, total: double) -> double:
    """The log of the tail from a point above the mean, where the terms only shrink."""
    first: double = (
        _log_binomial(both, left, right, total)
        + _log_binomial(right - both, total - left, right, total)
        - _log_binomial(right, total, right, total)
    )
    term: double = 1.0
    terms: double = 1.0
    while term > terms * 1e-17:
        term *= (left - both) * (right - both) / ((both + 1) * (total - left - right + both + 1))
        terms += term
        both += 1
    return first + log(terms)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _log_binomial(hits: double, trials: double, part: double, whole: double) -> double:
    """The log of the chance of `hits` in `trials`, where each has the chance part / whole."""
    misses: double = trials - hits
    density: double = -_deviance(hits, trials * part / whole)
    density -= _deviance(misses, trials * (whole - part) / whole)
    if hits == 0 or misses == 0:
        return density
    density += _stirling_error(trials) - _stirling_error(hits) - _stirling_error(misses)
    return density - 0.5 * log(2 * M_PI * hits * misses / trials)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _deviance(seen: double, mean: double) -> double:
    """seen * log(seen / mean) + mean - seen, as a series where its parts would cancel."""
    if seen == 0:
        return mean
    ratio: double = (seen - mean) / (seen + mean)
    if fabs(ratio) > 0.1:
        return seen * log(seen / mean) + mean - seen
    deviance: double = (seen - mean) * ratio
    power: double = 2 * seen * ratio
    odd: cython.int
    for odd in range(3, 21, 2):
        power *= ratio * ratio
        deviance += power / odd
    return deviance


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _stirling_error(n: double) -> double:
    """log(n!) less Stirling's approximation of it."""
    factorial: double = 1.0
    factor: cython.int
    if n < 16:
        for factor in range(2, cython.cast(cython.int, n) + 1):
            factorial *= factor
        return log(factorial) - (n + 0.5) * log(n) + n - 0.5 * log(2 * M_PI)
    small: double = 1 / (n * n)
    return (1.0 / 12 - (1.0 / 360 - (1.0 / 1260 - small / 1680) * small) * small) / n
