"""Find labels among others, and make them distinct."""

import unicodedata

import numpy as np
from numpy.typing import NDArray

from tallytree.blocks.labels import Labels
from tallytree.blocks.spans import Spans
from tallytree.labels.dictionary import Dictionary

Codes = NDArray[np.int32]
# Python's white space, with the zero-width space and the byte-order mark.
WIDE_BLANKS = "\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(
    map(chr, range(0x2000, 0x200C))
)
BLANKS = " \t\r\n\v\f\x1c\x1d\x1e\x1f" + WIDE_BLANKS


def clean_text(text: str) -> str:
    """The form in which labels are compared."""
    return unicodedata.normalize("NFC", text.strip(BLANKS))


def distinct(spans: Spans) -> tuple[Spans, Codes]:
    """The different spans, and the position of each span among them."""
    dictionary = Dictionary()
    codes = dictionary.add(spans)
    return dictionary.spans(), codes


def as_labels(spans: Spans) -> Labels:
    """For spans that lie end to end."""
    return Labels(np.concatenate([[0], spans.ends], dtype=np.int64), spans.text)


class LabelIndex:
    """Finds labels among `labels`, which are all different. Threads may share it."""

    def __init__(self, labels: Labels) -> None:
        self._dictionary = Dictionary(labels.size, len(labels.text))
        self._dictionary.add(Spans.of(labels))

    def find(self, other: Labels) -> Codes:
        """The position of each of the other labels, or -1."""
        return self._dictionary.find(Spans.of(other))

    def positions(self, other: Labels) -> NDArray[np.int64]:
        """The different results of `find`, ascending."""
        return np.array(sorted({*self.find(other).tolist()}), np.int64)

    @property
    def nbytes(self) -> int:
        return self._dictionary.nbytes

    def __reduce__(self) -> tuple[type[LabelIndex], tuple[Labels]]:
        return LabelIndex, (as_labels(self._dictionary.spans()),)
