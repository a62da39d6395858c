"""Results from a file or a frame."""

import os
from pathlib import Path
from typing import Any, Unpack

from tallytree.api.association import AssociationRules
from tallytree.api.itemsets import FrequentItemsets
from tallytree.blocks.results import Itemsets, Listing, Rules
from tallytree.engine.run import Run
from tallytree.engine.stats import Origin
from tallytree.keywords import LimitOptions
from tallytree.options import Resources, positive
from tallytree.output.reading_back import read_results
from tallytree.signatures import takes


@takes(LimitOptions)
def read_rules(source: object, **limits: Unpack[LimitOptions]) -> AssociationRules:
    """Rules from any file that tallytree writes, or from a frame with the same columns."""
    with Run(Resources(**limits)).until_failure() as run:  # type: ignore[arg-type]
        return AssociationRules(*read_into(run, source, Rules))


@takes(LimitOptions)
def read_itemsets(
    source: object, transactions: int | None = None, **limits: Unpack[LimitOptions]
) -> FrequentItemsets:
    """Itemsets from a file or a frame. A .txt or .spmf file does not state the `transactions`."""
    total = 0 if transactions is None else positive(transactions)
    with Run(Resources(**limits)).until_failure() as run:  # type: ignore[arg-type]
        return FrequentItemsets(*read_into(run, source, Itemsets, total))


def read_into(
    run: Run, source: object, block_type: type, transactions: int = 0
) -> tuple[Listing[Any], Run, Origin]:
    listing = read_results(source, run.budget, block_type, transactions)
    inputs = [Path(source).expanduser()] if isinstance(source, str | os.PathLike) else []
    return listing, run, Origin.unmined(inputs, transactions=listing.transactions)
