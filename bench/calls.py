"""Time one library call on rows that are already in memory, and print the outcome as JSON.

    python calls.py CALL ROWS.npz MIN_COUNT KIND SECONDS

This is a script, because it also runs in environments that hold only one peer. Each function
prepares its input and gives back the call to time. SECONDS, unless 0, ends a call that is slower.
"""

import gc
import json
import signal
import sys
import time
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

CONFIDENCE = 0.8


def lists(offsets, items):
    # One object for each distinct item, which is the leanest that a list of lists can be.
    shared = np.arange(items.max() + 1).astype(object)[items].tolist()
    return [shared[start:end] for start, end in pairwise(offsets.tolist())]


def as_support(count, offsets):
    """A fraction that rounds up to the count, whatever floating point does to it."""
    return (count - 0.5) / (len(offsets) - 1)


def pyfim(algorithm, offsets, items, count, kind):
    import fim

    rows = lists(offsets, items)
    if kind == "rules":
        options = {"supp": -count, "conf": 100 * CONFIDENCE, "mode": "o", "zmin": 2}
        return lambda: fim.arules(rows, **options), len
    everywhere = int((np.bincount(items) == len(rows)).sum())

    def total(spectrum):
        """Add the sets that pyfim leaves out: those made only of items in every row."""
        found, any_left_out = int(sum(dict(spectrum).values())), everywhere > 0
        left_out = {"closed": any_left_out, "maximal": any_left_out and not found}
        return found + left_out.get(kind, 2**everywhere - 1)

    mine = getattr(fim, algorithm)
    return lambda: mine(rows, target=kind, supp=-count, report="#"), total


def mlxtend(offsets, items, count, kind):
    import pandas as pd
    from mlxtend.frequent_patterns import fpgrowth
    from mlxtend.preprocessing import TransactionEncoder

    rows = lists(offsets, items)

    def call():
        encoder = TransactionEncoder().fit(rows)
        frame = pd.DataFrame(encoder.transform(rows), columns=encoder.columns_)
        return fpgrowth(frame, as_support(count, offsets), use_colnames=True)

    return call, len


def tallytree_frame(offsets, items, count, kind):
    import tallytree

    def call(rows):
        with tallytree.mine(rows, min_count=count, memory="256M") as found:
            return found.to_pandas()

    call([[0]] * count)  # imports are outside the time on both sides
    return partial(call, lists(offsets, items)), len


def order_lines(offsets, items):
    import pandas as pd

    orders = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    return pd.DataFrame({"order": orders, "item": items.astype(np.int64)})


def fastapriori(offsets, items, count, kind):
    from fastapriori import find_associations

    frame, least = order_lines(offsets, items), as_support(count, offsets)
    return lambda: find_associations(frame, "order", "item", min_support=least), len


def tallytree_pairs(offsets, items, count, kind):
    import tallytree

    def call(frame):
        question = {"min_count": count, "min_confidence": 0, "max_len": 2}
        with tallytree.mine_rules(frame, id="order", item="item", **question) as rules:
            return rules.to_pandas()

    call(order_lines(np.arange(0, 2 * count + 1, 2), np.tile([1, 2], count)))
    return partial(call, order_lines(offsets, items)), len


def tallytree_write(offsets, items, count, target):
    """Here KIND is the file to write, and the result is its size."""
    import tallytree

    found = tallytree.mine(lists(offsets, items), min_count=count, memory="256M")
    len(found)
    return lambda: found.write(target), lambda _: Path(target).stat().st_size


def rusket(algorithm, offsets, items, count, kind):
    # The compiled call itself: the public one goes on to build a frame, which pyfim is spared.
    from rusket import _rusket

    mine = getattr(_rusket, f"{algorithm}_from_csr")
    arguments = offsets.astype(np.int32), items, int(items.max()) + 1, count, None
    return lambda: mine(*arguments), lambda found: len(found[0])


def spark_column(rows, spelt, kind):
    """The rows as a cached frame of one column, by way of JSON text."""
    import tempfile

    from pyspark.sql import SparkSession

    settings = {
        "spark.driver.memory": "8g",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    session = SparkSession.builder.master("local[*]").config(map=settings).getOrCreate()
    with tempfile.NamedTemporaryFile("w") as text:
        text.writelines(f"{row}\n" for row in rows)
        text.flush()
        lines = session.read.text(text.name)
        frame = lines.selectExpr(f"from_json(value, '{kind}') as {spelt}").cache()
        frame.count()
    return frame


def spark(offsets, items, count, kind):
    from pyspark.ml.fpm import FPGrowth

    frame = spark_column(lists(offsets, items), "items", "array<int>")
    model = FPGrowth(minSupport=as_support(count, offsets))
    return lambda: model.fit(frame).freqItemsets.count(), int


def spark_sequences(offsets, items, count, kind):
    from pyspark.ml.fpm import PrefixSpan

    def steps(row):
        starts = [at for at, item in enumerate(row) if item < 0]
        return [list(map(abs, row[a:b])) for a, b in pairwise([*starts, len(row)])]

    rows = (steps(items[a:b].tolist()) for a, b in pairwise(offsets.tolist()))
    frame = spark_column(rows, "sequence", "array<array<int>>")
    miner = PrefixSpan(minSupport=as_support(count, offsets), maxPatternLength=1000)
    return lambda: miner.findFrequentSequentialPatterns(frame).count(), int


def effspm(algorithm, offsets, items, count, kind):
    """A negative item opens a step. It leaves out the patterns of one item."""
    import effspm

    rows = [items[a:b].tolist() for a, b in pairwise(offsets.tolist())]
    held = np.unique(np.repeat(np.arange(len(rows)) << 32, np.diff(offsets)) + np.abs(items))
    singles = int((np.bincount(held & 0xFFFFFFFF) >= count).sum())
    call = partial(getattr(effspm, algorithm), rows, as_support(count, offsets), preproc=True)
    return call, lambda found: len(found["patterns"]) + singles


def children_peak_bytes():
    """The peaks of the processes that this one started and that still run, such as Spark's JVM."""
    lists_of_children = Path("/proc/self/task").glob("*/children")
    children = [child for listed in lists_of_children for child in listed.read_text().split()]
    reports = [Path(f"/proc/{child}/status").read_text() for child in children]
    return sum(int(r.split("VmHWM:")[1].split()[0]) * 1024 for r in reports if "VmHWM:" in r)


CALLS = {
    "eclat": partial(pyfim, "eclat"),
    "fpgrowth": partial(pyfim, "fpgrowth"),
    "ista": partial(pyfim, "ista"),
    "carpenter": partial(pyfim, "carpenter"),
    "fastapriori": fastapriori,
    "tallytree pairs": tallytree_pairs,
    "arules": partial(pyfim, "arules"),
    "mlxtend": mlxtend,
    "rusket eclat": partial(rusket, "eclat"),
    "rusket fpgrowth": partial(rusket, "fpgrowth"),
    "Spark FPGrowth": spark,
    "Spark PrefixSpan": spark_sequences,
    **{
        f"effspm {name}": partial(effspm, name)
        for name in ("HTMiner", "BTMiner", "PrefixProjection")
    },
    "tallytree frame": tallytree_frame,
    "tallytree write": tallytree_write,
}


def main(name, rows, count, kind, limit):
    gc.disable()
    with np.load(rows) as arrays:
        call, total = CALLS[name](arrays["offsets"], arrays["items"], int(count), kind)
    gc.freeze()
    gc.enable()
    signal.setitimer(signal.ITIMER_REAL, float(limit))
    start = time.perf_counter()
    found = call()
    seconds = time.perf_counter() - start
    signal.alarm(0)
    outcome = {"seconds": seconds, "results": total(found), "children": children_peak_bytes()}
    print(json.dumps(outcome))


if __name__ == "__main__":
    main(*sys.argv[1:])
