"""results.csv, saved after each point, so that an interrupted sweep can continue."""

import csv
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tallytree.errors import InputError
from tallytree.output.atomic import whole_file
from tallytree.scale.machine import describe_machine
from tallytree.scale.points import Point
from tallytree.store.folders import locked_folder

Record = dict[str, str]
KEY = ("data", *Point._fields, "output", "repeats")
FROM_STATS = ("results", "partitions", "peak_scratch_bytes")
COLUMNS = (
    *KEY,
    *("status", "seconds", "fastest_seconds", "slowest_seconds", "cpu_seconds", "peak_rss_bytes"),
    *FROM_STATS,
    *("timeout", "problem"),
)


class Journal:
    """Records of other sweeps into the same folder are kept, and reused where they fit."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._records: dict[tuple[str, ...], Record] = {}
        if path.exists():
            with open(path, encoding="utf-8-sig", errors="replace", newline="") as file:
                table = csv.DictReader(file)
                if tuple(table.fieldnames or ()) != COLUMNS:
                    raise InputError(f"{path} is not the table of a sweep. Pass another -o DIR.")
                for record in table:
                    _check(record, f"{path}, line {table.line_num}")
                    self._records[_key(record)] = record

    def find(self, question: Record) -> Record | None:
        return self._records.get(_key(question))

    def clear(self) -> None:
        self._records.clear()
        self.path.unlink(missing_ok=True)

    def add(self, record: Record) -> None:
        self._records[_key(record)] = record
        table = csv.DictWriter(text := io.StringIO(), COLUMNS, lineterminator="\n")
        table.writeheader()
        table.writerows(self._records.values())
        with whole_file(self.path) as file:
            file.write(text.getvalue().encode(errors="replace"))


def _key(record: Record) -> tuple[str, ...]:
    return tuple(record[column] for column in KEY)


def _check(record: Record, where: str) -> None:
    figures = ("seconds", "peak_rss_bytes", *FROM_STATS) if record["status"] == "ok" else ()
    try:
        whole = len(record) == len(COLUMNS) and record["problem"] is not None
        sound = whole and all(float(record[column]) >= 0 for column in ("timeout", *figures))
    except ValueError:
        sound = False
    if not sound:
        raise InputError(f"{where} cannot be read. Delete that line, or pass another -o DIR.")


@contextmanager
def open_journal(folder: Path, fresh: bool) -> Iterator[Journal]:
    """Lock the folder, and refuse to mix the times of two machines or versions."""
    with locked_folder(folder, "results folder"):
        journal, note = Journal(folder / "results.csv"), folder / "machine.txt"
        machine = f"{describe_machine()}\n".encode()
        if fresh:
            journal.clear()
        if journal.path.exists() and note.exists() and note.read_bytes() != machine:
            raise InputError(
                f"{note} describes another machine or version. "
                "Pass another -o DIR, or --fresh to replace its results."
            )
        with whole_file(note) as file:
            file.write(machine)
        yield journal
