"""Kernels that take text many bytes at a time, against plain Python."""

import re

from hypothesis import given
from hypothesis import strategies as st

from tallytree.blocks.labels import Labels
from tallytree.blocks.spans import Spans
from tallytree.sources.layouts.regroup import extremes
from tallytree.sources.text.dialect import Dialect

RUNS = st.lists(st.tuples(st.sampled_from("aé, \t\r\n"), st.sampled_from([1, 1, 2, 7, 63, 1000])))


@given(RUNS, st.sampled_from([",", " ", ""]))
def test_fields_and_rows_end_at_their_marks(runs, sep):
    text = "".join(mark * times for mark, times in runs).encode() + b"\n"
    dialect = Dialect(sep)
    cuts = [found.start() for found in re.finditer(b"[%s\r\n]" % dialect.separators, text)]
    fields = dialect.split(text)
    assert fields.cuts[1:].tolist() == cuts
    assert fields.row_ends.tolist() == [n for n, at in enumerate(cuts, 1) if text[at] in b"\r\n"]


@given(st.lists(st.text("01é", max_size=7), min_size=1).filter(any), st.booleans())
def test_ids_are_ordered_by_length_and_then_by_bytes(ids, in_order):
    def key(text):
        return len(text.encode()), text.encode()

    ascending = sorted(set(ids), key=key)
    ids = ascending if in_order else ids
    least, most, monotonic = extremes(Spans.of(Labels.of(ids)))
    assert (ids[least], ids[most]) == (ascending[0], ascending[-1])
    assert monotonic == (ids in (ascending, ascending[::-1]))
