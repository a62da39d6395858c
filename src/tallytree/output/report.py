"""One HTML page about a set of rules, with everything that it needs inside it."""

import importlib.util
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from tallytree.blocks.files import Array
from tallytree.blocks.labels import Labels
from tallytree.blocks.results import Listing, Rules
from tallytree.errors import InputError
from tallytree.output.atomic import COMPRESSOR_BYTES, AnyPath, check_target, is_stream, whole_file
from tallytree.output.columns import (
    FIGURE_OPTIONS,
    LOWEST_FIRST,
    measure_names,
    measure_values,
    plain_name,
    ranking_column,
    sides,
)
from tallytree.output.report_rules import ItemTotals, page_rules
from tallytree.output.settings import CHOSEN_FROM
from tallytree.resources import progress
from tallytree.resources.budget import Budget, import_extra
from tallytree.resources.progress import printable
from tallytree.rules.measures import MEASURES, find_measure
from tallytree.sources.text.streams import suffix_of
from tallytree.units import KIB, MIB, plural

BEST_SELLERS = 25  # are listed even if they are in no rule
MOST_LABEL_BYTES = 200
PIECE_BYTES, LABELS_AT_ONCE = 64 * KIB, 512
PAGE_BYTES = 2 * MIB + COMPRESSOR_BYTES
BYTES_PER_LABEL = 96
FIGURES = {
    "p_adjusted": "The chance of so strong a rule by accident, allowing for the size of the search",
    "value": "The sum over the lines of the rule's items, where a transaction holds them all",
    "group": "The transactions in which the rule was counted",
    "p_difference": "The chance of such a difference from the other groups by accident",
}


class Report:
    """Checks the path, the measure and the libraries at once, before any long work."""

    def __init__(
        self, path: AnyPath, by: str | None = None, inputs: Sequence[AnyPath] = ()
    ) -> None:
        self.path, self.inputs = Path(path).expanduser(), inputs
        self.by = by and (by if plain_name(by) in FIGURE_OPTIONS else find_measure(by).name)
        check_target(self.path, inputs)
        if suffix_of(self.path) not in (".html", ".htm") and not is_stream(self.path):
            raise InputError(f"A report is a web page, so end {self.path} in .html.")
        self._charts = _folder_of("plotly") / "package_data" / "plotly.min.js"
        self._table = _folder_of("itables") / "html" / "dt_bundle.js"

    def prepare(self, budget: Budget) -> Any:
        """Load the template engine, and charge it to the budget."""
        return budget.load("jinja2", "report")

    def write(self, listing: Listing[Rules], budget: Budget, item_counts: Array) -> None:
        if listing.leading:
            raise InputError("A report is about rules, and these are recommendations.")
        jinja, by = self.prepare(budget), ranking_column(listing, self.by)
        by = by if by in (*MEASURES, *listing.figures) else "support"
        names = list(dict.fromkeys([*measure_names(listing), by]))
        with (
            progress.timed("write"),
            budget.reserve(BYTES_PER_LABEL * listing.labels.size, "the report"),
        ):
            totals = ItemTotals.of(listing, item_counts)
            rules = page_rules(listing, totals.rules, by, budget)
            with budget.reserve(PAGE_BYTES, "the report"):
                environment = jinja.Environment(
                    loader=jinja.PackageLoader(__package__, "page"),
                    autoescape=True,
                    undefined=jinja.StrictUndefined,
                )
                page = environment.get_template("report.html").generate(
                    settings=[tuple(map(printable, pair)) for pair in listing.settings],
                    transactions=listing.transactions,
                    has_rules=bool(listing.total),
                    holds=printable(_holds(rules.total, listing, by)),
                    measures={own: FIGURES.get(own) or MEASURES[own].description for own in names},
                    data=_data(rules, listing.total, totals, names, by),
                    charts=_in_pieces(self._charts),
                    table=_json_list([piece] for piece in _in_pieces(self._table)),
                    table_style=_in_pieces(self._table.with_suffix(".css")),
                )
                with whole_file(self.path, self.inputs) as file:
                    for text in page:
                        file.write(text.encode())


def _folder_of(package: str) -> Path:
    """Found without an import: the Python side would take much of a small budget."""
    spec = importlib.util.find_spec(package) or import_extra(package, "report").__spec__
    return Path(str(spec and spec.origin)).parent


def _in_pieces(path: Path) -> Iterator[str]:
    with open(path, encoding="utf-8", newline="") as file:
        while piece := file.read(PIECE_BYTES):
            yield piece


def _holds(shown: int, listing: Listing[Rules], by: str) -> str:
    settings, total = dict(listing.settings), listing.total
    if not total:
        return f"No rule passed these settings. {listing.why_empty}".strip()
    rules = f"{plural(total, 'rule')} that passed the settings below"
    if "top" in settings or CHOSEN_FROM in settings:
        rules = (
            f"{plural(total, 'rule')} chosen from {settings.get(CHOSEN_FROM, 'all that passed')}"
        )
        rules += f" as the best by {settings.get('by', 'support')}" * ("top" in settings)
    if shown == total:
        return f"This page holds the {rules}."
    return (
        f"This page holds {shown:,} of the {rules}: the best by {by} for each product. "
        "The rules command saves them all."
    )


def _json(value: Any) -> str:
    """Safe inside a script element."""
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode().replace("<", "\\u003c")


def _json_list(parts: Iterable[list[Any]]) -> Iterator[str]:
    yield "["
    for at, part in enumerate(parts):
        yield "," * bool(at) + _json(part)[1:-1]
    yield "]"


def _data(
    rules: Listing[Rules], total: int, items: ItemTotals, names: list[str], by: str
) -> Iterator[str]:
    listed = ItemTotals.of(rules, items.counts).rules.any(axis=0)
    common = np.argsort(-items.counts, kind="stable")[:BEST_SELLERS]
    listed[common[items.counts[common] > 0]] = True
    used, places = np.flatnonzero(listed), np.cumsum(listed) - 1

    def products(start: int) -> list[Any]:
        own = used[start : start + LABELS_AT_ONCE]
        numbers = np.vstack([items.counts[own], items.rules[:, own]]).T.tolist()
        return [
            [_shown(rules.labels, at), *row] for at, row in zip(own.tolist(), numbers, strict=True)
        ]

    def spelt(block: Rules) -> list[Any]:
        values = measure_values(block, names, rules)
        finite = (np.nan_to_num(own, nan=np.nan) for own in values)  # JSON has no infinity
        both = [[side.lengths(), places[side.items]] for side in sides(block)]
        return [{"sides": both, "numbers": [np.ascontiguousarray(block.counts), *finite]}]

    facts = {
        "names": ["count", *names],
        "lowestFirst": LOWEST_FIRST,
        "by": by,
        "total": total,
        "transactions": rules.transactions,
        "groups": list(map(printable, rules.groups)),
    }
    yield _json(facts)[:-1] + ',"products":'
    yield from _json_list(map(products, range(0, len(used), LABELS_AT_ONCE)))
    yield ',"blocks":'
    yield from _json_list(map(spelt, rules.blocks(PIECE_BYTES)))
    yield "}"


def _shown(labels: Labels, item: int) -> str:
    text = labels.text[labels.offsets[item] : labels.offsets[item + 1]]
    start = text[:MOST_LABEL_BYTES].tobytes().decode(errors="ignore")
    return printable(start) + f"… [{item}]" * (len(text) > MOST_LABEL_BYTES)
