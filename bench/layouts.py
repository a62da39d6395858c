"""Write the same kind of baskets in each layout and container, with DuckDB."""

import bz2
import gzip
import lzma
import shutil
from pathlib import Path

import duckdb
import openpyxl

from bench.measure import generated, work_file
from tallytree.output.atomic import whole_file

WIDE, NARROW = 100, 12
SHUFFLED = "select id as order_id, unnest(items) as item from rows"
FLAGS = ", ".join(f"list_contains(items, {item})::int as i{item}" for item in range(WIDE))
VALUES = ", ".join(f"'v' || coalesce(items[{at + 1}], 0) % 20 as c{at}" for at in range(NARROW))
QUERIES = {
    "long": f"select * from ({SHUFFLED}) order by hash(order_id, item)",
    "onehot": f"select {FLAGS} from rows",
    "table": f"select {VALUES} from rows",
    "lists": "select items from rows",
    "commas": "select array_to_string(items, ',') from rows",
    "quoted": """select '"item ' || array_to_string(items, '","item ') || '"' from rows""",
    "arrays": "select to_json(items::varchar[]) from rows",
    "sparse": "select '{' || array_to_string(list_sort(items), ' 1,') || ' 1}' from rows",
}
RAW_LINES = ("commas", "quoted", "arrays", "sparse")
COMPRESSORS = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def connect(rows: int) -> duckdb.DuckDBPyConnection:
    database = duckdb.connect(config={"temp_directory": str(work_file("duckdb"))})
    database.sql("set enable_progress_bar = false")
    database.sql(
        "create view rows as select row_number() over () as id, "
        "string_split(trim(column0), ' ')::int[] as items "
        f"from read_csv('{generated(f'T10.I5.N500.D{rows}')}', header = false, sep = ',')"
    )
    return database


def written(name: str, rows: int) -> Path:
    """The cached file for a name such as long.csv, lists.parquet or baskets.dat.gz."""
    if name == "baskets.dat":
        return generated(f"T10.I5.N500.D{rows}")
    path = work_file(f"{rows}-{name}")
    if not path.exists():
        _write(name, rows, draft := path.with_name(f"draft-{path.name}"))
        draft.rename(path)
    return path


def _write(name: str, rows: int, path: Path) -> None:
    layout = name.partition(".")[0]
    if layout == "baskets":
        opened = (
            COMPRESSORS[path.suffix](path, "wb") if path.suffix in COMPRESSORS else whole_file(path)
        )
        with opened as file, open(written("baskets.dat", rows), "rb") as source:
            shutil.copyfileobj(source, file)
    elif path.suffix == ".xlsx":
        book = openpyxl.Workbook(write_only=True)
        sheet = book.create_sheet()
        for line in [("order_id", "item"), *connect(rows).sql(QUERIES[layout]).fetchall()]:
            sheet.append(line)
        book.save(path)
    elif path.suffix == ".arff":
        with open(path, "wb") as file, open(written(f"{layout}.csv", rows), "rb") as source:
            width = 500 if layout == "sparse" else source.readline().count(b",") + 1
            names = (b"@attribute i%d {0,1}\n" % item for item in range(width))
            file.writelines([b"@relation rows\n", *names, b"@data\n"])
            shutil.copyfileobj(source, file)
    else:
        how = "(format csv, header false, quote '', sep '|')" * (layout in RAW_LINES)
        connect(rows).sql(f"copy ({QUERIES[layout]}) to '{path}' {how}")
