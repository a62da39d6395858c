"""The rows of a basket file in other forms. Each function writes them to `path`."""

import gzip
import lzma
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from bench.measure import measure_tallytree, succeeded
from bench.rowfiles import read_pieces, spell_rows

Container = Callable[[Path, Path], None]
SUFFIXES: dict[Container, str] = {}


def suffix(text: str) -> Callable[[Container], Container]:
    def register(container: Container) -> Container:
        SUFFIXES[container] = text
        return container

    return register


def contained(source: Path, container: Container | None) -> Path:
    if container is None:
        return source
    path = source.with_name(f"{source.stem}.{container.__name__}{SUFFIXES[container]}")
    if not path.exists():
        container(source, draft := path.with_name(f"draft-{path.name}"))
        draft.rename(path)
    return path


def _lines(source: Path) -> Iterator[np.ndarray]:
    done = 0
    for offsets, items in read_pieces(source):
        ids = np.repeat(np.arange(done, done := done + len(offsets) - 1), np.diff(offsets))
        yield np.column_stack([ids, items])


@suffix(".csv")
def order_lines(source: Path, path: Path, repeats: int = 0) -> None:
    """With `repeats`, the first order's lines come again, that many for each other line."""
    first = next(_lines(source))
    first = first[first[:, 0] == 0]
    with open(path, "wb") as file:
        file.write(b"order_id,product\n")
        for lines in _lines(source):
            lines = np.vstack([lines, np.resize(first, (repeats * len(lines), 2))])
            file.write(spell_rows(np.random.default_rng(0).permutation(lines)).replace(b" ", b","))


@suffix(".csv")
def one_busy_id(source: Path, path: Path) -> None:
    order_lines(source, path, 3)


@suffix(".csv")
def clicks(source: Path, path: Path) -> None:
    """Paths as order lines, with each click's place for its time."""
    with open(source) as paths, open(path, "w") as file:
        file.write("visitor,time,page\n")
        for visitor, pages in enumerate(map(str.split, paths)):
            file.writelines(f"{visitor},{time},{page}\n" for time, page in enumerate(pages))


@suffix(".csv")
def sales(source: Path, path: Path) -> None:
    """With a price, a day and a name."""
    days = np.arange("2025-01-01", "2026-01-01", dtype="M8[D]").astype(str).tolist()
    with open(path, "w") as file:
        file.write("order_id,product,price,day,name\n")
        for lines in _lines(source):
            file.writelines(
                f"{order},{item},{item % 977 / 100},{days[order % 365]},product {item}\n"
                for order, item in lines.tolist()
            )


@suffix(".parquet")
def parquet(source: Path, path: Path, spare_columns: int = 0, **settings: object) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    ids, items = np.vstack(list(_lines(source))).T
    columns = {"order_id": ids, "product": pa.array(items).cast(pa.string())}
    columns |= {f"note {n} of many": np.zeros(len(ids), np.int8) for n in range(spare_columns)}
    pq.write_table(pa.table(columns), path, **settings)


@suffix(".parquet")
def large_pages(source: Path, path: Path) -> None:
    rows = {"row_group_size": 1 << 22, "max_rows_per_page": 1 << 22}
    parquet(source, path, data_page_size=1 << 26, use_dictionary=False, **rows)


@suffix(".parquet")
def wide_footer(source: Path, path: Path) -> None:
    parquet(source, path, 2000, row_group_size=1 + sum(map(len, _lines(source))) // 100)


@suffix(".xlsx")
def rows_with_heights(source: Path, path: Path) -> None:
    import openpyxl

    book = openpyxl.Workbook(write_only=True)
    (sheet := book.create_sheet()).append(["order_id", "product"])
    for line in np.vstack(list(_lines(source))).tolist():
        sheet.append(line)
    book.save(plain := path.with_suffix(".plain"))
    with zipfile.ZipFile(plain) as old, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"<row ", b'<row ht="12.8" hidden="false" '))
    plain.unlink()


@suffix(".dat.xz")
def growing_xz(source: Path, path: Path) -> None:
    """The second stream has the larger dictionary."""
    first, rest = source.read_bytes().split(b"\n", 1)
    larger = [{"id": lzma.FILTER_LZMA2, "preset": 0, "dict_size": 32 << 20}]
    path.write_bytes(lzma.compress(first + b"\n", preset=0) + lzma.compress(rest, filters=larger))


@suffix(".dat.gz")
def gzipped(source: Path, path: Path) -> None:
    path.write_bytes(gzip.compress(source.read_bytes(), 1))


@suffix(".jsonl")
def json_lines(source: Path, path: Path) -> None:
    with open(source, "rb") as rows, open(path, "wb") as file:
        file.writelines(b'{"items": [%s]}\n' % b",".join(row.split()) for row in rows)


@suffix("")
def small_files(source: Path, path: Path) -> None:
    """Of 25 rows each, or of more where that would make over 8,000."""
    path.mkdir()
    rows = source.read_bytes().splitlines(keepends=True)
    step = max(25, len(rows) // 8000)
    for start in range(0, len(rows), step):
        (path / f"{start}.dat").write_bytes(b"".join(rows[start : start + step]))


@suffix("")
def store(source: Path, path: Path) -> None:
    succeeded(measure_tallytree("load", source, "--store", path))
