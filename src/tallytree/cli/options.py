"""Command-line options, made from the groups that the Python API also reads."""

from collections.abc import Callable, Container
from dataclasses import fields
from typing import Any

import click

from tallytree.options import OptionGroup, flag_name

Decorator = Callable[[Any], Any]


class GroupedOption(click.Option):
    def __init__(self, *names: Any, heading: str, **settings: Any) -> None:
        super().__init__(*names, **settings)
        self.heading = heading


class GroupedCommand(click.Command):
    """Lists its options under their groups' headings."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                sections.setdefault(getattr(parameter, "heading", "Output"), []).append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records)


def options_of(*groups: type[OptionGroup], leave_out: Container[str] = ()) -> Decorator:
    """Add the groups' options. They arrive as text, for each group's `take` to parse."""

    def decorate(function: Any) -> Any:
        for group in reversed(groups):
            for spec in reversed(fields(group)):
                if spec.name in leave_out:
                    continue
                flag = flag_name(spec.name)
                settings: dict[str, Any] = {"help": spec.metadata["help"], "heading": group.__doc__}
                if spec.metadata["metavar"]:
                    settings |= {
                        "metavar": spec.metadata["metavar"],
                        "multiple": spec.default == (),
                    }
                elif spec.default is None:
                    flag, settings["default"] = f"{flag}/--no-{flag[2:]}", None
                else:
                    settings["is_flag"] = True
                function = click.option(flag, spec.name, cls=GroupedOption, **settings)(function)
        return function

    return decorate


sources = click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
quiet = click.option("--quiet", is_flag=True, help="Nothing on standard error but errors.")
stats = click.option("--stats", metavar="FILE", help="Write the run's figures as JSON.")


def writing_options(function: Any) -> Any:
    for option in (
        quiet,
        stats,
        click.option("--count", is_flag=True, help="Only say how many there are of each size."),
        click.option("--sort", metavar="COLUMN", help="Order the rows; best first for numbers."),
        click.option("--format", metavar="NAME", help="txt, jsonl, csv, parquet, xlsx or spmf."),
        click.option("-o", "--output", metavar="OUT", help="Its suffix picks the format."),
    ):
        function = option(function)
    return function
