"""A picture of results, drawn from a stream of them in bounded memory."""

from typing import Any

import numpy as np

from tallytree.blocks.results import Itemsets, Listing, Rules
from tallytree.output.columns import measure_values, noun, require_column
from tallytree.output.preview import BLOCK_BYTES, best_only
from tallytree.output.tuples import plain_names, side_tuples
from tallytree.resources.budget import import_extra
from tallytree.resources.progress import printable
from tallytree.units import plural

BARS, LONGEST_NAME = 20, 60
AXES = ("support", "confidence", "lift")
# Rules that are closer than this on both axes cover each other.
STEPS_IN_A_DECADE, CONFIDENCE_STEPS = 100, 250


def plot(listing: Listing[Any], axes: Any) -> Any:
    pyplot = import_extra("matplotlib.pyplot", "plot")
    axes = axes or pyplot.subplots(layout="constrained")[1]
    (_bars if listing.block_type is Itemsets else _scatter)(listing, axes)
    return axes


def _bars(listing: Listing[Itemsets], axes: Any) -> None:
    best = best_only(listing.blocks(BLOCK_BYTES), listing, "count", BARS, None)
    block = Itemsets.join(list(best.blocks(BLOCK_BYTES)))
    names = [printable(" ".join(plain_names(own))) for own in side_tuples(block, listing)]
    short = [name[:LONGEST_NAME] + "..." * (len(name) > LONGEST_NAME) for name in names]
    axes.barh(range(block.size), block.counts)
    axes.set_yticks(range(block.size), short, parse_math=False)
    axes.invert_yaxis()
    axes.set(xlabel="count", title=f"{block.size} of {plural(listing.total, noun(listing))}")


def _scatter(listing: Listing[Rules], axes: Any) -> None:
    """Of the rules that fall on one spot, that with the highest lift is drawn."""
    require_column("lift", listing)
    points = np.zeros((3, 0))
    for rules in listing.blocks(BLOCK_BYTES):
        points = np.hstack([points, measure_values(rules.take(rules.counts > 0), AXES, listing)])
        points = points[:, np.argsort(-points[2], kind="stable")]
        spots = np.rint(np.log10(points[0]) * STEPS_IN_A_DECADE) * (CONFIDENCE_STEPS + 1)
        firsts = np.unique(spots + np.rint(points[1] * CONFIDENCE_STEPS), return_index=True)[1]
        points = points[:, np.sort(firsts)]
    support, confidence, lift = points[:, ::-1]
    axes.figure.colorbar(axes.scatter(support, confidence, 14, lift, cmap="plasma_r"), label="lift")
    if len(support) and support.max() > 20 * support.min():
        axes.set_xscale("log")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    axes.set(xlabel="support", ylabel="confidence", title=plural(listing.total, "rule"))
