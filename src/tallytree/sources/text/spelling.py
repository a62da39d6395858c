"""From the cells of a source, as it spells them, to labels."""

import re
import unicodedata
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tallytree.blocks.labels import Labels
from tallytree.blocks.ragged import join_ragged
from tallytree.blocks.spans import Spans
from tallytree.labels.index import WIDE_BLANKS, as_labels, clean_text, distinct
from tallytree.sources.text.tokenizer import bare_words, byte_kinds, trim_spans

BATCH_LABELS = 4096  # turned into Python strings at once
WORDS = {"true": "True", "false": "False"}
WORDS |= dict.fromkeys(["null", "NULL", "None", "nan", "NaN", "<NA>", "np.nan"], "")
WHOLE_FLOAT = re.compile(r"(-?\d+)\.0+")
NUMPY_SCALAR = re.compile(r"np\.\w+\((.*)\)", re.DOTALL)


class Spelling(NamedTuple):
    """With `literals`, a cell without quotes is a value of JSON, Python or SQL, such as null."""

    kinds: bytes = byte_kinds(b"", b"", b"", b"")
    literals: bool = False

    def labels(self, cells: Spans) -> Labels:
        """Each cell unquoted, trimmed and in NFC."""
        labels = Labels(*trim_spans(cells, self.kinds))
        if self.literals and len(bare := np.flatnonzero(bare_words(cells, self.kinds))):
            words, codes = distinct(Spans.of(labels).take(bare))
            texts = as_labels(words).texts()
            if (values := list(map(self._literal, texts))) != texts:
                labels = replaced(labels, bare, Labels.of(values), codes)
        return labels if labels.text.max(initial=0) < 128 else _normalized(labels)

    def cuts_at(self, mark: str) -> bool:
        return bool(self.kinds[ord(mark)] & 1)

    def _literal(self, word: str) -> str:
        if scalar := NUMPY_SCALAR.fullmatch(word):
            return self.labels(Spans.of(Labels.of([scalar[1]]))).texts()[0]
        return WORDS.get(word) if word in WORDS else without_point(word)  # type: ignore[return-value]


PLAIN = Spelling()
JSON = Spelling(byte_kinds(b"", b'"', b"", b"\\"), literals=True)
ESCAPED = Spelling(byte_kinds(b"", b"\"'", b"", b"\\"))
LISTED = ESCAPED._replace(literals=True)


def without_point(number: str) -> str:
    """One missing value turns a column of whole numbers into floats."""
    return whole[1] if (whole := WHOLE_FLOAT.fullmatch(number)) else number


def replaced(
    labels: Labels, places: NDArray[np.integer], others: Labels, which: NDArray[np.integer]
) -> Labels:
    """With others[which[i]] at places[i]."""
    choice = np.arange(labels.size)
    choice[places] = labels.size + which
    return Labels(*join_ragged([labels[:2], others[:2]])).take(choice)


def _normalized(labels: Labels) -> Labels:
    parts = []
    for start in range(0, labels.size, BATCH_LABELS):
        part = labels.section(start, start + BATCH_LABELS)
        joined = part.text.tobytes().decode()
        if re.search(f"[{WIDE_BLANKS}]", joined) or not unicodedata.is_normalized("NFC", joined):
            part = Labels.of(map(clean_text, part.texts()))
        parts.append(part[:2])
    return Labels(*join_ragged(parts))
