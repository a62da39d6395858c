"""Expect an error by its message as the command line shows it."""

import re
from contextlib import contextmanager

import pytest


@contextmanager
def refused(kind, match):
    with pytest.raises(kind) as raised:
        yield raised
    assert re.search(match, raised.value.message)
