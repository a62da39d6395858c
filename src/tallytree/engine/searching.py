"""One search of a forest: what it may spend, and who follows it."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

import numpy as np

from tallytree.blocks.files import Array
from tallytree.blocks.refs import largest_bytes
from tallytree.engine.source import Source
from tallytree.errors import LimitError, ScratchError
from tallytree.options import Resources
from tallytree.ptree.forest import Forest
from tallytree.ptree.limits import MiningLimits
from tallytree.ptree.segments import rows_with
from tallytree.resources import progress
from tallytree.resources.budget import Budget
from tallytree.resources.sizes import TaskBytes, wave_allowance
from tallytree.ttree.growth import ForestSearch, SearchObserver
from tallytree.ttree.query import Query
from tallytree.units import plural

NO_ITEMS = np.zeros(0, np.int64)
BYTES_PER_NODE = 17  # on disk, with the paths that blocks repeat


def mining_limits(
    forest: Forest, resources: Resources, budget: Budget
) -> AbstractContextManager[MiningLimits]:
    task = TaskBytes.of(forest.trees.width, largest_bytes(forest.trees.refs))
    return task_limits(task, forest.trees.width, resources, budget)


@contextmanager
def task_limits(
    task: TaskBytes, width: int, resources: Resources, budget: Budget
) -> Iterator[MiningLimits]:
    """Divide the free memory among the workers, and the scratch space among the waves."""
    executor, scratch = budget.executor, budget.scratch
    purpose = f"mining {plural(width, 'frequent item')} (a higher threshold has fewer)"
    budget.measure()
    with budget.share(*budget.sizes.mining(task, remote=executor.remote), purpose) as share:
        yield MiningLimits(
            *task.divide(share.each),
            folder=scratch.folder,
            ttree_folder=scratch.subfolder("ttrees"),
            wave_bytes=wave_allowance(scratch.spare(), scratch.room()),
            shared=executor.remote,
            items_per_partition=resources.items_per_partition,
            executor=executor,
            workers=executor.slots(share.workers),
        )


class ProgressObserver(SearchObserver):
    def __init__(self, advance: Callable[[float], None]) -> None:
        self._advance = advance

    def advance(self, part: float) -> None:
        self._advance(part)


@contextmanager
def open_search(
    forest: Forest,
    required: Array,
    query: Query,
    source: Source,
    budget: Budget,
    leaders: Array | None = None,
) -> Iterator[ForestSearch]:
    """For the results that hold the labels `required`. It costs only the rows that hold those.

    With `leaders`, a flag for each label, the branches of the others may be left out.
    """
    with (
        progress.stage("mine", 1) as advance,
        mining_limits(forest, source.resources, budget) as limits,
    ):
        if not np.isin(required, forest.label_ids).all():  # infrequent, or taken out
            forest, required = forest.keep(NO_ITEMS), NO_ITEMS
        elif len(required):
            forest = rows_with(forest, required, budget.scratch.subfolder("selected"), limits)
        path = (2 * required).astype(np.uint32)
        observer: SearchObserver = ProgressObserver(advance)
        if source.checkpoint:
            observer = journal = source.checkpoint.journal(forest, path, query, observer)
            limits = limits._replace(ttree_folder=journal.folder)
        try:
            yield (search := ForestSearch(forest, path, query, limits, observer, leaders=leaders))
        except ScratchError as error:
            raise _with_room_for_results(error, forest, path, query, limits, budget) from None
        except LimitError:
            if not source.checkpoint:
                budget.scratch.discard(limits.ttree_folder)
            raise
    source.partitions += search.found.partitions
    source.workers = max(source.workers, limits.workers)


def search_forest(
    forest: Forest, required: Array, query: Query, source: Source, budget: Budget
) -> ForestSearch:
    with open_search(forest, required, query, source, budget) as search:
        search.run()
    return search


def _with_room_for_results(
    error: ScratchError,
    forest: Forest,
    path: Array,
    query: Query,
    limits: MiningLimits,
    budget: Budget,
) -> LimitError:
    """Count the nodes without writing them, so that the refusal can name enough."""
    scratch = budget.scratch
    if query.count_only or limits.ttree_folder.parent != scratch.folder:
        return error
    scratch.discard(limits.ttree_folder)
    most = scratch.measured_bytes // BYTES_PER_NODE
    counting = query._replace(count_only=True, limits_nodes=True, max_results=most)
    advice = f"Ask for less, with {query.ways_out()}"
    try:
        found = ForestSearch(forest, path, counting, limits).run()
    except LimitError:
        return scratch.no_room("itemsets", scratch.measured_bytes, advice, known=False)
    # Counting visits one node for a whole table, so the itemsets are the bound that is known.
    nodes = found.nodes if query.top else found.sizes.total()
    size = BYTES_PER_NODE * nodes * (4 if query.keeps_rarer_items else 1)
    if 8 * size < scratch.room():  # then the partitions were what did not fit
        return error
    return scratch.no_room("itemsets", size, advice, known=nodes <= 64 * most)
