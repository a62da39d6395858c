"""What every stage of one run is given."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, Self

from tallytree.options import Resources
from tallytree.resources.budget import Budget, import_extra, resident_bytes
from tallytree.resources.progress import Progress
from tallytree.resources.scratch import Scratch
from tallytree.resources.workers import Executor, Threads, usable_cores
from tallytree.units import MIB

if TYPE_CHECKING:
    from tallytree.store.checkpoint import Checkpoint

CLIENT_ROOM = 48 * MIB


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
        on_cluster = client is not None or resources.scheduler is not None
        if on_cluster:
            import_extra("distributed", "cluster")
            # A budget for tasks may be less than Dask's client takes. It then bounds the growth.
            whole_process &= (resources.memory or math.inf) >= resident_bytes() + CLIENT_ROOM
        self.budget = Budget(resources.memory, workers, whole_process=whole_process)
        self.scratch = Scratch(resources.scratch, resources.max_scratch)
        self.progress = Progress(progress)
        self.threads = Threads()
        self.executor: Executor = self.threads
        self.checkpoint: Checkpoint | None = None
        self.partitions = self.workers_used = 0
        self.failed = False
        try:
            if on_cluster:
                from tallytree.resources.cluster import Cluster

                self.executor = Cluster(client, resources.scheduler, self.scratch.folder)
            if resources.checkpoint:
                from tallytree.store import checkpoint

                self.checkpoint = checkpoint.Checkpoint(resources.checkpoint, self.progress)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """A checkpoint stays if the run has failed."""
        if self.checkpoint:
            self.checkpoint.close(succeeded=not self.failed)
        self.executor.close()
        self.scratch.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        self.failed |= failure is not None
        self.close()
