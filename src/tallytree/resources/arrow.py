"""Load pyarrow inside a budget."""

import os
import sys
from types import ModuleType
from typing import NamedTuple

from tallytree.resources.budget import Budget
from tallytree.resources.system import RELEASES_CODE
from tallytree.units import MIB

IMPORT_BYTES = (41 if RELEASES_CODE else 54) * MIB
MAPPED_BYTES = 66 * MIB  # during the import, where the system maps whole libraries at once
COMPUTE_BYTES = 8 * MIB
WORKING_BYTES = 12 * MIB  # code that is paged in on first use, and small buffers
OWN_ALLOCATOR_BYTES = 24 * MIB  # what mimalloc or jemalloc holds beyond that


class Parquet(NamedTuple):
    module: ModuleType
    working_bytes: int  # while it reads or writes, beside the data


def load_parquet(budget: Budget, beside: int, *, compute: bool = False) -> Parquet:
    """The import alone can pass a small budget, so one without room `beside` it is refused."""
    if "pyarrow" not in sys.modules:
        lasting = IMPORT_BYTES + compute * COMPUTE_BYTES + WORKING_BYTES + beside
        budget.require(max(lasting, MAPPED_BYTES), "Parquet")
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # read once, on import
    module = budget.load("pyarrow.parquet", "parquet", needed=beside)
    if compute:
        budget.load("pyarrow.compute", "parquet", COMPUTE_BYTES, beside)
    own = sys.modules["pyarrow"].default_memory_pool().backend_name != "system"
    working = WORKING_BYTES + own * OWN_ALLOCATOR_BYTES
    budget.require(working + beside, "Parquet")
    return Parquet(module, working)
