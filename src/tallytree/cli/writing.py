"""How `mine` and `rules` hand over their results, and how a command's run begins and ends."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from tallytree.api.results import Results
from tallytree.engine.run import Run
from tallytree.engine.stats import spending
from tallytree.errors import InputError
from tallytree.options import Resources
from tallytree.output.atomic import AnyPath, check_target, whole_file
from tallytree.output.destination import Destination
from tallytree.resources import progress
from tallytree.store.manifest import is_store
from tallytree.units import format_bytes, plural


def start_run(options: dict[str, Any]) -> Run:
    return Run(Resources.take(options), progress=not options["quiet"], whole_process=True)


def input_files(sources: Sequence[str]) -> list[str]:
    if folder := is_store(sources):
        return list(map(str, folder.iterdir()))
    from tallytree.sources.paths import file_names

    return file_names(sources)


class Closing:
    """The last line of a run, and its --stats file."""

    def __init__(self, stats: str | None, output: str | None, inputs: Sequence[AnyPath]) -> None:
        self._path, self._inputs = None if stats is None else Path(stats).expanduser(), inputs
        if self._path is not None:
            check_target(self._path, inputs)
            if output not in (None, "-") and self._path.resolve() == Path(output or "").resolve():
                raise InputError(f"--stats and -o both name {stats}.")

    def write_stats(self, stats: dict[str, Any]) -> None:
        if self._path is not None:
            with whole_file(self._path, self._inputs) as file:
                file.write(json.dumps(stats, indent=2).encode() + b"\n")

    def finish(self, results: Results[Any], run: Run) -> None:
        """The results are closed by now, so that the time includes deleting their files."""
        self.write_stats(stats := results.stats | spending(run))
        if not results.total:
            run.progress.say(f"No {results.noun} passes. {results.why_empty}".strip())
        seconds, limit = sum(stats["seconds"].values()), format_bytes(stats["memory_bytes"])
        bound = f" of {limit}" if run.budget.whole_process else f" ({limit} bounds its growth)"
        run.progress.say(
            f"{plural(results.total, results.noun)} in {seconds:.2f} s. "
            f"Peak memory {format_bytes(stats['peak_rss_bytes'])}{bound}, "
            f"{plural(stats['partitions'], 'partition')}, "
            f"{format_bytes(stats['peak_scratch_bytes'])} of scratch."
        )


class Writing:
    """Checked before the long work starts."""

    def __init__(self, sources: Sequence[str], options: dict[str, Any], *others: Path) -> None:
        inputs: list[AnyPath] = [*input_files(sources), *others]
        output = options["output"]
        inputs += [
            Path(own).expanduser() for own in map(options.get, ("labels", "categories")) if own
        ]
        self.count_only: bool = options.get("count", False)
        for flag, name in (("-o", "output"), ("--format", "format"), ("--sort", "sort")):
            if self.count_only and options[name] is not None:
                raise InputError(f"--count writes no results, so it does not go with {flag}.")
        if self.count_only and options.get("value"):
            raise InputError("--count writes no results, so it does not go with --value.")
        self.destination = Destination(output, options["format"], options["sort"], inputs)
        self.as_table = output is None and options["format"] is None and sys.stdout.isatty()
        self.closing = Closing(options["stats"], output, inputs)

    def deliver(self, results: Results[Any]) -> None:
        if self.count_only:
            progress.clear()
            sys.set_int_max_str_digits(0)  # a row of n items has 2**n subsets
            for length, count in results.sizes.items():
                click.echo(f"size {length} {count}")
            click.echo(f"total {results.total}")
        elif self.as_table:
            from tallytree.output.terminal import print_table

            print_table(results.listing, results.budget, self.destination.sort)
        else:
            self.destination.write(results.listing, results.budget)
