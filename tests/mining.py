"""Mine through the public interface, with the switches that force every out-of-core path."""

from contextlib import contextmanager
from unittest import mock

from hypothesis import strategies as st

import tallytree
from tallytree.engine import condensed
from tallytree.ptree import counting_first, partitions, planning
from tallytree.ttree import bitmap_waves, growth, search, tiled_waves

KINDS = ("all", "closed", "maximal", "generators")


def partition_options():
    return st.fixed_dictionaries(
        {
            "items_per_partition": st.none() | st.integers(1, 4),
            "segment_rows": st.none() | st.integers(1, 12),
            "workers": st.integers(1, 3),
        }
    )


def mined(rows, min_count=None, **options):
    with tallytree.mine(rows, min_count=min_count, **options) as found:
        listed = [(frozenset(items), count) for items, count in found]
        assert len(listed) == len(dict(listed)) == len(found)
        return dict(listed)


@contextmanager
def forced(
    strategy="cost",
    sieve=None,
    merge=True,
    loaded_bytes=None,
    arena_bytes=None,
    counted=False,
    tiled=False,
    bitmaps=False,
    among_all=False,
    held=0,
):
    """`sieve` forces or forbids cutting by pairs; the sizes force partitioning again.

    `counted`, `tiled` and `bitmaps` force or forbid such waves, and `among_all` choosing closed and
    maximal sets among all. Partitions past `held` bytes go to LMDB.
    """

    def small_search(writer, space, longest):
        return real_search(writer, space[: arena_bytes and arena_bytes + 40 * longest], longest)

    real_search, real_limit = growth.Search, growth.partition_bytes
    below = {None: planning.SIEVE_BELOW, True: 2.0, False: -1.0}[sieve]
    with (
        mock.patch.object(search, "FORCED_STRATEGY", strategy),
        mock.patch.object(counting_first, "FORCED", counted),
        mock.patch.object(growth, "divide_for_holding", lambda cut, size, own: (own, held)),
        mock.patch.object(tiled_waves, "FORCED", tiled),
        mock.patch.object(bitmap_waves, "FORCED", bitmaps),
        mock.patch.object(condensed, "FORCED", among_all),
        mock.patch.object(growth, "Search", small_search),
        mock.patch.object(growth, "partition_bytes", lambda own: loaded_bytes or real_limit(own)),
        mock.patch.object(partitions, "MOST_ITEMS", partitions.MOST_ITEMS * merge),
        mock.patch("tallytree.ptree.planning.SIEVE_BELOW", below),
    ):
        yield
