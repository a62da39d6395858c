"""One HTML page about a set of rules, with everything that it needs inside it."""

import importlib.util
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from tallytree.blocks.files import Array
from tallytree.blocks.labels import Labels
from tallytree.blocks.pieces import between
from tallytree.blocks.results import Listing, Rules
from tallytree.errors import InputError
from tallytree.output.atomic import COMPRESSOR_BYTES, AnyPath, check_target, is_stream, whole_file
from tallytree.output.columns import measure_values, sides
from tallytree.output.formatting import rows_that_fit
from tallytree.output.preview import BLOCK_BYTES
from tallytree.output.sorting import top_listing
from tallytree.resources import progress
from tallytree.resources.budget import Budget, import_extra
from tallytree.resources.progress import printable
from tallytree.rules.measures import DEFAULT_MEASURES, MEASURES, find_measure
from tallytree.sources.text.streams import suffix_of
from tallytree.units import KIB, MIB, plural

MOST_RULES = 2000
MOST_ITEMS = 25
MOST_LABEL_BYTES = 200
MOST_RULE_BYTES = 512 * KIB  # of items and their labels, so very long rules make a shorter list
ITEM_BYTES = 8
PAGE_BYTES = 4 * MIB + COMPRESSOR_BYTES


class Report:
    """Checks the path, the measure and the libraries at once, before any long work."""

    def __init__(self, path: AnyPath, by: str = "lift", inputs: Sequence[AnyPath] = ()) -> None:
        self.path, self.by, self.inputs = Path(path).expanduser(), find_measure(by).name, inputs
        check_target(self.path, inputs)
        if suffix_of(self.path) not in (".html", ".htm") and not is_stream(self.path):
            raise InputError(f"A report is a web page, so end {self.path} in .html.")
        self._plotly = _plotly_script()

    def prepare(self, budget: Budget) -> Any:
        """Load the template engine, and charge it to the budget."""
        return budget.load("jinja2", "report")

    def write(
        self, listing: Listing[Rules], budget: Budget, stats: Mapping[str, Any], item_counts: Array
    ) -> None:
        jinja = self.prepare(budget)
        with progress.timed("write"):
            best = top_listing(listing.blocks(BLOCK_BYTES), listing, MOST_RULES, self.by, budget)
            with budget.reserve(PAGE_BYTES, "the report"):
                rules = _leading_rules(best)
                environment = jinja.Environment(
                    loader=jinja.PackageLoader(__package__, "page"),
                    autoescape=True,
                    undefined=jinja.StrictUndefined,
                )
                measures = list(dict.fromkeys([*DEFAULT_MEASURES, *listing.measures, self.by]))
                page = environment.get_template("report.html").generate(
                    read_as=printable(stats.get("read_as", "")),
                    figures=_figures(listing, stats),
                    holds=_holds(rules.size, listing.total, self.by),
                    measures=[MEASURES[name] for name in measures],
                    data=_data(rules, listing, measures, item_counts, self.by),
                    plotly=_in_pieces(self._plotly),
                )
                with whole_file(self.path, self.inputs) as file:
                    for text in page:
                        file.write(text.encode())


def _plotly_script() -> Path:
    """Found without importing plotly, whose Python side would take much of a small budget."""
    spec = importlib.util.find_spec("plotly") or import_extra("plotly", "report").__spec__
    return Path(str(spec and spec.origin)).parent / "package_data" / "plotly.min.js"


def _in_pieces(path: Path) -> Iterator[str]:
    with open(path, encoding="utf-8", newline="") as file:
        while piece := file.read(64 * KIB):
            yield piece


def _leading_rules(best: Listing[Rules]) -> Rules:
    widths = np.diff(best.labels.offsets, prepend=0).clip(max=MOST_LABEL_BYTES)
    offsets, kept, room = np.cumsum(widths + ITEM_BYTES), [], MOST_RULE_BYTES
    for block in best.blocks(BLOCK_BYTES):
        stop, size = rows_that_fit(sides(block), offsets, 0, 0, room)
        kept.append(between(block, 0, stop))
        if stop < block.size or (room := room - size) <= 0:
            break
    return Rules.join(kept)


def _figures(listing: Listing[Rules], stats: Mapping[str, Any]) -> dict[str, str]:
    figures = {
        "transactions": listing.transactions,
        "frequent items": stats.get("frequent_items"),
        "minimum count": stats.get("min_count"),
        "rules": listing.total,
    }
    return {name: f"{value:,}" for name, value in figures.items() if value is not None}


def _holds(shown: int, total: int, by: str) -> str:
    if not total:
        return "No rule passed the thresholds. Lower the support or the confidence."
    if shown == total:
        return f"This page holds every rule: {total:,} in all, none left out."
    return (
        f"This page holds the best {plural(shown, 'rule')} by {by}; {total - shown:,} more "
        "are left out, also from the search. The rules command saves them all."
    )


def _data(
    rules: Rules, listing: Listing[Rules], measures: list[str], item_counts: Array, by: str
) -> str:
    """JSON that is safe inside a script element. Infinity is null."""
    common = np.argsort(-item_counts, kind="stable")[:MOST_ITEMS]
    common = common[item_counts[common] > 0]
    used = np.unique(np.concatenate([common, rules.antecedent.items, rules.consequent.items]))
    values = measure_values(rules, measures, listing.transactions)
    data = {
        "labels": [_shown(listing.labels, item) for item in used.tolist()],
        "transactions": listing.transactions,
        "common": {"items": used.searchsorted(common), "counts": item_counts[common]},
        "sides": [
            {"offsets": side.offsets, "items": used.searchsorted(side.items)}
            for side in sides(rules)
        ],
        "numbers": dict(zip(["count", *measures], [rules.counts, *values], strict=True)),
        "lowerIsBetter": [name for name in measures if not MEASURES[name].higher_is_better],
        "by": by,
    }
    text = orjson.dumps(data, option=orjson.OPT_SERIALIZE_NUMPY).decode()
    return text.replace("<", "\\u003c")


def _shown(labels: Labels, item: int) -> str:
    text = labels.text[labels.offsets[item] : labels.offsets[item + 1]]
    start = text[:MOST_LABEL_BYTES].tobytes().decode(errors="ignore")
    return printable(start) + "…" * (len(text) > MOST_LABEL_BYTES)
