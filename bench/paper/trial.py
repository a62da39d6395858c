"""One method on one file: python -m bench.paper.trial METHOD FILE OPTIONS_AS_JSON"""

import json
import resource
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import tallytree
from bench.paper.database import Database
from bench.paper.methods import METHODS
from bench.paper.ttree import Frequent
from tallytree.blocks.environment import LmdbRef
from tallytree.blocks.files import BlockFile, FileRef
from tallytree.blocks.labels import Labels
from tallytree.engine.run import Run
from tallytree.options import ItemsetQuery, Resources

PRODUCT = "tallytree"
NOT_ROWS = {"spill", "ttrees"}  # scratch folders of label counts and of results
MOST_BYTES = 2 << 30  # of address space


def mine(method: str, source: object, **options: object) -> Iterator[tuple[Labels, Frequent]]:
    """Like the product, a method leaves its T-tree in the scratch folder."""
    query = ItemsetQuery.take(options)
    with Run(Resources(**options)) as run, BlockFile(run.budget.scratch.subfolder("trees")) as file:
        data = Database(source, query, run, file)
        for frequent in METHODS[method](data) if data.items else ():
            file.put([frequent.sets.ravel(), frequent.totals])
            yield data.labels, frequent


def count_itemsets(method: str, source: Path, options: dict) -> int:
    if method != PRODUCT:
        return sum(len(frequent.sets) for _, frequent in mine(method, source, **options))
    with tallytree.mine(source, **options) as found:
        return len(found)


def place_of(ref: FileRef | LmdbRef) -> tuple:
    return ref if isinstance(ref, FileRef) else (ref.environment.path, *ref.keys)


def watch_reads() -> dict[str, Counter]:
    """How often each block is read, by the form that the rows have in it. The system's own
    counters would miss what LMDB maps."""
    reads: dict[str, Counter] = defaultdict(Counter)

    def watched(read):
        def counted(ref):
            folder = Path(ref.path).parent.name if isinstance(ref, FileRef) else "partitions"
            reads[folder.partition("-")[0]][place_of(ref), ref.size] += 1
            return read(ref)

        return counted

    FileRef.read, LmdbRef.read = watched(FileRef.read), watched(LmdbRef.read)
    return reads


def main(method: str, source: str, options: str) -> None:
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    reads = watch_reads()
    try:
        itemsets = count_itemsets(method, Path(source), json.loads(options))
    except MemoryError:
        sys.exit(f"over {MOST_BYTES >> 30} GiB")
    passes, total = 1, Path(source).stat().st_size
    for form, blocks in reads.items():
        read = sum(size * times for (_, size), times in blocks.items())
        total += read
        if form not in NOT_ROWS:
            passes += read / sum(size for _, size in blocks)
    print(json.dumps({"itemsets": itemsets, "passes": round(passes), "bytes_read": total}))


if __name__ == "__main__":
    main(*sys.argv[1:])
