import runpy
from pathlib import Path

DATASETS = Path(__file__).parents[2] / "datasets"


def test_the_shop_files_are_what_their_script_makes(tmp_path):
    runpy.run_path(DATASETS / "make_shop.py")["write_shop"](tmp_path)
    for name in ("shop.csv", "orders.csv", "sales.csv", "departments.csv"):
        assert (tmp_path / name).read_bytes() == (DATASETS / name).read_bytes()
