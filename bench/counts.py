"""Check the known counts of the public files, and two of them set by set: python -m bench.counts"""

import sys
from collections.abc import Iterator
from pathlib import Path

import click

from bench.contest import install_peers
from bench.measure import PUBLIC_DATA, measure_tallytree, print_table, work_file
from bench.rowfiles import known_counts, parse_itemset, read_rows
from tallytree.units import MIB, format_bytes

KINDS = ("all", "closed", "maximal")
SETTINGS = {
    "64M": ("--memory", "64M"),
    "default": (),
    "one item a partition": ("--items-per-partition", 1),
}
# Neither file has an item in every row, which pyfim would leave out.
ONE_FOR_ONE = {"retail.dat.gz": 18, "chess.dat.gz": 1918}


def verdict(source: Path, count: str, kind: str, setting: str, expected: int) -> str:
    query = "--min-count", count, "--kind", kind, "--count"
    done = measure_tallytree("mine", source, *query, *SETTINGS[setting], timeout=300)
    if done.problem:
        return f"FAILED: {done.problem}"
    if (total := int(done.stdout.split()[-1])) != expected:
        return f"FAILED: found {total:,}"
    if setting == "64M" and done.peak_rss_bytes > 64 * MIB:
        return f"FAILED: took {format_bytes(done.peak_rss_bytes)}"
    return f"ok, {done.seconds:.2f} s"


def one_for_one(source: Path, count: int, kind: str) -> str:
    import fim

    output = work_file("counts.txt")
    query = "--min-count", count, "--kind", kind, "--memory", "64M"
    if problem := measure_tallytree("mine", source, *query, "-o", output).problem:
        return f"FAILED: {problem}"
    ours = [parse_itemset(line) for line in output.read_text().splitlines()]
    output.unlink()
    theirs = {(frozenset(s), n) for s, n in fim.eclat(read_rows(source).lists(), kind, -count)}
    if len(ours) != len(theirs) or set(ours) != theirs:
        return f"FAILED: {len(ours):,} against {len(theirs):,}; {len(theirs ^ {*ours}):,} differ"
    return f"ok, {len(ours):,} itemsets"


@click.command(help=__doc__)
@click.option("--only", default="", help="Only files whose name holds this.")
@click.option("--kind", "kinds", multiple=True, default=KINDS, type=click.Choice(KINDS))
@click.option("--data", default=PUBLIC_DATA, type=Path, help="The folder of public files.")
def main(only: str, kinds: tuple[str, ...], data: Path) -> None:
    known = [row for row in known_counts(data) if only in row["file"]]
    if not known:
        raise click.UsageError(f"{data} has no counts.tsv with such files. Pass --data DIR.")
    install_peers()
    verdicts: list[str] = []

    def totals() -> Iterator[list]:
        for row in known:
            for kind in kinds:
                source, count, expected = data / row["file"], row["min_count"], int(row[kind])
                verdicts.extend(verdict(source, count, kind, name, expected) for name in SETTINGS)
                yield [source.name, count, kind, f"{expected:,}", *verdicts[-len(SETTINGS) :]]

    def itemsets() -> Iterator[list]:
        for name in sorted(ONE_FOR_ONE.keys() & {row["file"] for row in known}):
            for kind in kinds:
                verdicts.append(one_for_one(data / name, ONE_FOR_ONE[name], kind))
                yield [name, ONE_FOR_ONE[name], kind, verdicts[-1]]

    print_table(["file", "count", "kind", "expected", *SETTINGS], totals())
    print_table(["file", "count", "kind", "one for one against pyfim"], itemsets())
    failures = sum(text.startswith("FAILED") for text in verdicts)
    print(f"{len(verdicts) - failures} of {len(verdicts)} checks passed.")
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
