"""The weight, group and value of order lines. On disk they follow each line's item."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tallytree.blocks.files import Array
from tallytree.blocks.ragged import copy_runs
from tallytree.blocks.spans import Spans


class LineFigures(NamedTuple):
    weights: Array | None = None
    groups: Array | None = None
    values: Array | None = None

    def take(self, lines: Array | slice) -> LineFigures:
        return LineFigures(*(None if own is None else own[lines] for own in self))

    def after(self, items: Spans) -> Spans:
        """Each item followed by its figures."""
        if not (known := [own for own in self if own is not None]):
            return items
        lengths, size = items.lengths().astype(np.int64), 8 * len(known)
        offsets = np.cumulative_sum(lengths + size, include_initial=True)
        text = np.empty(offsets[-1] + 8, np.uint8)
        starts = (items.starts + np.uint32(items.skip)).astype(np.int64)
        copy_runs(items.text, starts, text, offsets, lengths)
        for at, own in enumerate(known):
            words(text)[offsets[1:] - size + 8 * at] = own
        return Spans.between(offsets, text)

    @classmethod
    def split(cls, lines: Spans, known: Sequence[bool]) -> tuple[Spans, LineFigures]:
        """The reverse of `after`, where these of the figures are `known`."""
        if not any(known):
            return lines, cls()
        ends = lines.ends - np.uint32(8 * sum(known))
        figures = (words(lines.text)[ends + np.uint32(8 * at)] for at in range(sum(known)))
        return lines._replace(ends=ends), cls(*(next(figures) if own else None for own in known))


def words(text: Array) -> Array:
    """Eight bytes from each place on."""
    return np.ndarray(len(text) - 7, np.int64, text, strides=(1,))
