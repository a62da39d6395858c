"""How often a test is repeated."""

import pytest
from hypothesis import settings

USUAL_EXAMPLES = 40


def examples(count):
    """So many where others get the usual number, and in proportion under any other profile."""
    return settings(max_examples=count * settings().max_examples // USUAL_EXAMPLES)


def seeds(count, *, quick):
    """All but the first `quick` are marked as slow."""
    return [pytest.param(seed, marks=[pytest.mark.slow] * (seed >= quick)) for seed in range(count)]
