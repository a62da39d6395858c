"""One spelling for an id, whichever type its column had when it was written."""

from collections.abc import Sequence
from itertools import batched

import numpy as np

from tallytree.blocks.files import Array
from tallytree.blocks.labels import Labels
from tallytree.blocks.spans import Spans
from tallytree.labels.records import pack_records, unpack_spans
from tallytree.sources.text.spelling import PLAIN

MOST_ZEROS = 38  # as a decimal column may have
MIDNIGHTS = b" 00:00:00", b"T00:00:00"


def plain_ids(ids: Labels) -> Labels:
    """2.0 and 2.00 become 2, and a time at midnight its date."""
    text, raw = ids.text, ids.text.tobytes()
    # A search for one byte is by far the quickest, and most ids have neither.
    if not (b"." in raw and b".0" in raw or b":" in raw and b"00:00:00" in raw):
        return ids
    starts, ends = ids.offsets[:-1].astype(np.uint32), ids.offsets[1:].astype(np.uint32)

    def ending_in(suffix: bytes) -> Array:
        rows = np.flatnonzero(ends - starts > len(suffix))
        for back, byte in enumerate(reversed(suffix), 1):
            rows = rows[text[ends[rows] - back] == byte]
        return rows

    marks = np.zeros(len(text) + 1, np.uint32)
    np.cumsum((text < ord("0")) | (text > ord("9")), dtype=np.uint32, out=marks[1:])
    for zeros in range(1, MOST_ZEROS + 1):
        if (suffix := b"." + b"0" * zeros) not in raw:
            break
        rows = ending_in(suffix)
        first, point = starts[rows], ends[rows] - len(suffix)
        whole = marks[point] - marks[first] == (text[first] == ord("-"))
        seconds = text[np.maximum(point, first + 3) - 3] == ord(":")
        ends[rows[whole | seconds]] -= len(suffix)
    for suffix in MIDNIGHTS:
        ends[ending_in(suffix)] -= len(suffix)
    return PLAIN.labels(Spans(text, starts, ends))


def joined_keys(parts: Sequence[Labels]) -> Spans:
    """Each row's key."""
    if len(parts) == 1:
        return Spans.of(parts[0])
    joined, _, starts = pack_records(
        list(map(Spans.of, parts)), np.zeros(parts[0].size, np.int32), 1
    )
    return Spans.between(np.append(starts, np.int64(len(joined))), joined)


def spelt_keys(keys: Labels, parts: int) -> Labels:
    """What `joined_keys` has made of so many parts, as text."""
    if parts < 2:
        return keys
    texts = unpack_spans(keys.text, keys.size * parts).labels().texts()
    return Labels.of(map(" | ".join, batched(texts, parts, strict=True)))
