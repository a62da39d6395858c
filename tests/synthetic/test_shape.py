import pytest
from hypothesis import given
from hypothesis import strategies as st

from tallytree.errors import InputError
from tallytree.synthetic.shape import Shape


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("T10.I5.N500.D1M", Shape(10, 5, 10**6, 500)),
        ("T10I4D100K", Shape(10, 4, 100_000, 1000, 2000)),
        (" t10i4d100k ", Shape(10, 4, 100_000)),
        ("T2.5.I2.D1.5M.N10k.L300", Shape(2.5, 2, 1_500_000, 10_000, 300)),
        ("D7_I1-T3", Shape(3, 1, 7)),
    ],
)
def test_names(name, shape):
    assert Shape.parse(name) == shape


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("", "not the name"),
        ("baskets.dat", "not the name"),
        ("T10.I5.X3.D1M", "not the name"),
        ("T10.I5", "lacks D"),
        ("I5.D10", "lacks T"),
        ("T10.T5.I5.D1", "T twice"),
        ("T10.I5.D0", "D, the number of rows, must be between 1"),
        ("T10.I5.D1.5", "whole number"),
        ("T10.I5.N5.D10", "above N"),
        ("T10.I5.N1G.D10", "10,000,000"),
        ("T1k.I5.D10", "T, the mean row length"),
    ],
)
def test_refusals(name, message):
    with pytest.raises(InputError, match=message):
        Shape.parse(name)


@given(
    st.integers(10, 400),
    st.integers(1, 40),
    st.integers(1, 10**12),
    st.integers(40, 10**7),
    st.integers(1, 50_000),
)
def test_a_shape_reads_back_from_its_name(tenths, pattern_length, rows, items, patterns):
    shape = Shape(tenths / 10, pattern_length, rows, items, patterns)
    assert Shape.parse(str(shape)) == shape
