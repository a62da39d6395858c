"""What every stage of one run is given."""

from __future__ import annotations

from typing import Any, Self

from tallytree.options import Resources
from tallytree.resources.budget import Budget
from tallytree.resources.progress import Progress
from tallytree.resources.scratch import Scratch
from tallytree.resources.workers import Executor, Threads, usable_cores


class Run:
    """The budget, the scratch folder, the workers and the progress of one run.

    `threads` always runs in this process. `executor` may be a cluster, and takes only tasks that
    read and write block files.
    """

    def __init__(
        self,
        resources: Resources | None = None,
        *,
        progress: bool = False,
        whole_process: bool = False,
        client: Any = None,
    ) -> None:
        self.resources = resources = resources or Resources()
        workers = resources.workers or usable_cores()
        self.budget = Budget(resources.memory, workers, whole_process=whole_process)
        self.scratch = Scratch(resources.scratch, resources.max_scratch)
        self.progress = Progress(progress)
        self.threads = Threads()
        self.executor: Executor = self.threads
        self.checkpoint: Any = None
        self.partitions = self.workers_used = 0

    def close(self, succeeded: bool = True) -> None:
        self.executor.close()
        self.scratch.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
