"""Sequential patterns, and the rules of what comes next."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Unpack

from tallytree.api.association import named_rows
from tallytree.api.results import Results
from tallytree.blocks.results import Rules
from tallytree.engine.dataset import open_dataset
from tallytree.engine.emptiness import why_no_sequence
from tallytree.engine.itemsets import check_query
from tallytree.engine.rule_checks import check_rule_query, ranked_by
from tallytree.engine.run import Run
from tallytree.engine.sequence_rules import MEASURES
from tallytree.engine.sequences import find_sequences
from tallytree.engine.source import Source
from tallytree.engine.stats import Origin
from tallytree.errors import InputError
from tallytree.keywords import SequenceOptions, Share
from tallytree.options import ItemsetQuery, Resources, RuleQuery, SequenceQuery, SequenceReading
from tallytree.signatures import takes
from tallytree.store.manifest import is_store


class SequentialPatterns(Results[Any]):
    """Iterating gives (steps, count), where steps is a tuple of tuples of labels.

    Rules give named tuples, whose sides are such steps.
    """

    def __iter__(self) -> Iterator[Any]:
        rows = super().__iter__()
        if self.listing.block_type is Rules:
            return named_rows(rows, self.listing)
        return (row[:2] for row in rows)


class Question(NamedTuple):
    query: ItemsetQuery
    gap: SequenceQuery
    rules: RuleQuery
    reading: SequenceReading

    @classmethod
    def take(cls, options: dict[str, Any]) -> Question:
        groups = ItemsetQuery, SequenceQuery, RuleQuery, SequenceReading
        query, _, rules, _ = question = cls._make(group.take(options) for group in groups)
        if rules == RuleQuery():
            check_query(query)
            return question
        if not query.has_threshold:
            raise InputError("Rules of sequences need --min-support or --min-count.")
        check_rule_query(query, rules, False)
        if ranked_by(query) not in ("count", *MEASURES):
            raise InputError(f"--by: rules of sequences have {', '.join(MEASURES)}.")
        return question


@takes(SequenceOptions)
def mine_sequences(
    source: object,
    min_support: Share | None = None,
    min_confidence: Share | None = None,
    *,
    count: bool = False,
    progress: bool = False,
    client: object = None,
    **options: Unpack[SequenceOptions],
) -> SequentialPatterns:
    """Find the sequential patterns of order lines, of paths, or of lists of items or of steps.

    With `min_confidence` it gives rules instead: all steps but the last lead to the last.
    """
    given: dict[str, Any] = {
        **options,
        "min_support": min_support,
        "min_confidence": min_confidence,
    }
    question = Question.take(given)
    with Run(Resources.take(given), progress=progress, client=client).until_failure() as run:
        return sequences_in(source, question, run, count)


def sequences_in(data: object, question: Question, run: Run, count: bool) -> SequentialPatterns:
    query, gap, rules, reading = question
    if is_store(data):
        raise InputError("A store keeps no order of items. Pass the files themselves.")
    source = Source(partial(open_dataset, data, reading, None), run.resources, lasting=False)
    listing, items = find_sequences(source, query, rules, gap.max_gap, count, run.budget)
    origin = Origin.of(items, source, run.budget)
    why = why_no_sequence(query, rules, items)
    listing = replace(
        listing, settings=origin.settings(*question), why_empty=why * (not listing.total)
    )
    return SequentialPatterns(listing, run, origin)
