"""The life of one run: its budget, progress, cluster and checkpoint, from opening to closing."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import TYPE_CHECKING, Any, Self

from tallytree.options import Resources
from tallytree.resources.budget import import_extra, open_budget
from tallytree.resources.progress import Progress, watched_by
from tallytree.resources.sizes import LEAST_PROCESS_BYTES
from tallytree.resources.system import resident_bytes

if TYPE_CHECKING:
    from tallytree.engine.checkpoint import Checkpoint


class Run:
    """Only the entry points hold one. The stages are given its budget."""

    def __init__(
        self,
        resources: Resources | None = None,
        *,
        progress: bool = False,
        whole_process: bool = False,
        client: Any = None,
    ) -> None:
        self.resources = resources = resources or Resources()
        self.progress = Progress(progress)
        self.checkpoint: Checkpoint | None = None
        self.failed = False
        on_cluster = client is not None or resources.scheduler is not None
        if on_cluster:
            import_extra("distributed", "cluster")
            # A budget for tasks may be less than Dask's client takes. It then bounds the growth.
            whole_process &= (
                resources.memory or math.inf
            ) >= resident_bytes() + LEAST_PROCESS_BYTES
        with ExitStack() as opened:
            self.budget = budget = open_budget(resources, whole_process=whole_process)
            opened.callback(budget.scratch.close)
            if on_cluster:
                from tallytree.resources.cluster import Cluster

                budget.executor = Cluster(client, resources.scheduler, budget.scratch.folder)
                opened.callback(budget.executor.close)
            if resources.checkpoint:
                from tallytree.engine import checkpoint

                self.checkpoint = kept = checkpoint.Checkpoint(resources.checkpoint)
                opened.callback(lambda: kept.close(succeeded=not self.failed))
            self._opened = opened.pop_all()

    def watched(self) -> AbstractContextManager[None]:
        """The stages inside report to this run's progress."""
        return watched_by(self.progress)

    @contextmanager
    def until_failure(self) -> Iterator[Self]:
        """If all goes well, the run's results will close it."""
        try:
            with self.watched():
                yield self
        except BaseException:
            self.failed = True
            self.close()
            raise

    def close(self) -> None:
        """A checkpoint stays if the run has failed."""
        self._opened.close()

    def __enter__(self) -> Self:
        self._watching = self.watched()
        self._watching.__enter__()
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        self.failed |= failure is not None
        self._watching.__exit__(None, None, None)
        self.close()
