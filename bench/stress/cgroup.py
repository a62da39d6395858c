"""A memory limit that the kernel enforces: a new control group beneath this process's own."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path("/sys/fs/cgroup")


class NoCgroup(Exception):
    pass


@contextmanager
def memory_cgroup(limit: int) -> Iterator[list[object]]:
    """Yield the words that, put before a command, run it in the group."""
    try:
        lines = Path("/proc/self/cgroup").read_text().splitlines()
        own = {line.split(":")[1]: line.split(":", 2)[2].lstrip("/") for line in lines}
        if "memory" in own:  # version 1
            parent, limit_file = ROOT / "memory" / own["memory"], "memory.limit_in_bytes"
            no_swap = "memory.swappiness"
        else:
            parent, limit_file = ROOT / own.get("", ""), "memory.max"
            no_swap = "memory.swap.max"
        (group := parent / f"tallytree-stress-{os.getpid()}").mkdir()
    except OSError as error:
        raise NoCgroup(f"{error.filename}: {error.strerror}") from None
    try:
        if not (group / limit_file).exists():
            raise NoCgroup(f"{parent} does not hand the memory controller to its children")
        (group / limit_file).write_text(str(limit))
        if (group / no_swap).exists():
            (group / no_swap).write_text("0")
        yield ["sh", "-c", 'echo $$ > "$0" && exec "$@"', group / "cgroup.procs"]
    finally:
        group.rmdir()
