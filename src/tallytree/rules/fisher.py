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
from cython.cimports.libc.math import M_PI, exp, fabs, floor, log, log1p

from tallytree.errors import require_compiled
from tallytree.resources.workers import check_stop

require_compiled(cython.compiled, __name__)

TIE = cython.declare(double, 1 + 1e-7)  # chances within this are equal


def log_upper_tails(both: Any, antecedent: Any, consequent: Any, total: Any) -> Any:
    """For each rule, the log of the chance that such sides share at least `both` rows."""
    return _for_each(both, antecedent, consequent, total, False)


def two_sided_p(both: Any, left: Any, right: Any, total: Any) -> Any:
    """The chance of a table with these margins that is no more likely than each."""
    return _for_each(both, left, right, total, True)


def _for_each(both: Any, antecedent: Any, consequent: Any, total: Any, two: cython.bint) -> Any:
    met: cython.const[double][:] = np.asarray(both, float)
    left: cython.const[double][:] = np.asarray(antecedent, float)
    right: cython.const[double][:] = np.asarray(consequent, float)
    totals: cython.const[double][:] = np.broadcast_to(np.asarray(total, float), len(both))
    result = np.empty(len(both))
    tails: double[::1] = result
    start: cython.Py_ssize_t
    at: cython.Py_ssize_t
    for start in range(0, len(both), 1024):
        with cython.nogil:
            for at in range(start, min(start + 1024, tails.shape[0])):
                if two:
                    tails[at] = _both_tails(met[at], left[at], right[at], totals[at])
                else:
                    tails[at] = _upper_tail(met[at], left[at], right[at], totals[at])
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
    return _log_chance(both, left, right, total) + log(_terms_from(both, left, right, total, 1e-17))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _both_tails(both: double, left: double, right: double, total: double) -> double:
    if max(0.0, left + right - total) == min(left, right):
        return 1.0
    if both * total < left * right:  # as the upper tail of the left without the right
        both, right = left - both, total - right
    seen: double = _log_chance(both, left, right, total)
    if seen < -800:
        return 0.0
    # Seen from the other side: find the first table that is no more likely, from the mirror image.
    rest: double = total - right
    mode: double = floor((left + 1) * (rest + 1) / (total + 2))
    end: double = min(left, rest)
    other: double = min(max(floor(both + left * (rest - right) / total), mode), end)
    ratio: double = exp(min(_log_chance(other, left, rest, total) - seen, 700.0))
    if ratio < 1e-300:
        other, ratio = mode, exp(min(_log_chance(mode, left, rest, total) - seen, 700.0))
    while other > mode and ratio <= TIE:
        other -= 1
        ratio /= _next_ratio(other, left, rest, total)
    while other <= end and (ratio > TIE or other <= left - both):
        ratio *= _next_ratio(other, left, rest, total)
        other += 1
    terms: double = _terms_from(both, left, right, total, 1e-12)
    if other <= end:
        terms += ratio * _terms_from(other, left, rest, total, 1e-12)
    return min(exp(seen) * terms, 1.0)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _log_chance(both: double, left: double, right: double, total: double) -> double:
    return (
        _log_binomial(both, left, right, total)
        + _log_binomial(right - both, total - left, right, total)
        - _log_binomial(right, total, right, total)
    )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _next_ratio(both: double, left: double, right: double, total: double) -> double:
    return (left - both) * (right - both) / ((both + 1) * (total - left - right + both + 1))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _terms_from(both: double, left: double, right: double, total: double, least: double) -> double:
    """The upper tail, over its first term."""
    term: double = 1.0
    terms: double = 1.0
    while term > terms * least:
        term *= _next_ratio(both, left, right, total)
        terms += term
        both += 1
    return terms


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
