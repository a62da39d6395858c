# mypy: disable-error-code="valid-type,index"
"""The numbers that most cells are, without making Python objects of them."""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.stdint import int64_t, uint8_t

from tallytree.errors import require_compiled

require_compiled(cython.compiled, __name__)


def short_decimals(cells: Any) -> Any:
    """For up to 15 digits with perhaps a minus and a point, and NaN for any other cell.

    The digits and the power of ten are both exact as floats, so their quotient rounds rightly.
    """
    offsets: cython.const[int64_t][::1] = cells.offsets
    text: cython.const[uint8_t][::1] = cells.text
    numbers: cython.double[::1] = np.full(cells.size, np.nan)
    cell: int64_t
    with cython.nogil:
        for cell in range(numbers.shape[0]):
            at: int64_t = offsets[cell]
            negative: cython.bint = at < offsets[cell + 1] and text[at] == 45
            whole: int64_t = 0
            digits: int64_t = 0
            scale: cython.double = 0  # until the point
            at += negative
            while at < offsets[cell + 1] and digits < 15:
                if 48 <= text[at] <= 57:
                    whole, digits, scale = 10 * whole + text[at] - 48, digits + 1, 10 * scale
                elif text[at] == 46 and not scale:
                    scale = 1
                else:
                    break
                at += 1
            if digits and at == offsets[cell + 1]:
                numbers[cell] = whole / max(scale, 1.0) * (1 - 2 * negative)
    return np.asarray(numbers)
