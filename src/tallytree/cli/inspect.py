"""tallytree inspect"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from tallytree.cli.writing import start_run
from tallytree.resources.progress import printable
from tallytree.store.inspection import inspect_store
from tallytree.units import format_bytes, plural


@click.command("inspect")
@click.argument("folder", metavar="DIR")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--verify", is_flag=True, help="Check every checksum.")
@click.option("--memory", metavar="SIZE", help="Peak memory.")
def command(folder: str, as_json: bool, verify: bool, memory: str | None) -> None:
    """Show a store's loads, items and trees.

    \b
    Examples:
      tallytree inspect sales
      tallytree inspect sales --verify --json
    """
    with start_run({"memory": memory, "quiet": True}) as run:
        facts = inspect_store(Path(folder).expanduser(), run.budget, verify=verify)
    click.echo(json.dumps(facts, indent=2) if as_json else "\n".join(map(printable, _lines(facts))))


def _lines(facts: dict[str, Any]) -> Iterator[str]:
    yield f"A store of format version {facts['version']}"
    for name in ("transactions", "items", "segments", "nodes"):
        yield f"  {name:<13}{facts[name]:,}"
    yield f"  size on disk {format_bytes(facts['disk_bytes'])}"
    text = format_bytes(facts["text_bytes"])
    yield f"  compression  {facts['compression']:.2f} to 1, from {text} of basket text"
    yield f"{plural(len(facts['loads']), 'load')}"
    for number, load in enumerate(facts["loads"], 1):
        yield f"  {number}  {load['loaded_at']}  {load['read_as']}"
    yield "Most common items"
    for label, count in facts["common_items"].items():
        yield f"  {count:>12,}  {label}"
    yield "The first segment's P-tree over its first items, with partial supports"
    for node in facts["tree"]:
        yield f"  {'  ' * node['depth']}{', '.join(node['items'])} ({node['partial_support']:,})"
    if facts["verified"]:
        yield "Every checksum holds."
