"""What the partitioning and mining of a forest may spend: in all workers, or inside one task."""

from collections.abc import Callable, Generator, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from tallytree.resources.sizes import BYTES_PER_PAIR, workspace_below
from tallytree.resources.workers import Executor


class MiningLimits(NamedTuple):
    """Sizes in memory are for each worker. With no `executor`, tasks run inside this one."""

    workspace: int  # bytes for the kernels
    pair_matrix_bytes: int
    folder: Path  # for the waves
    ttree_folder: Path
    wave_bytes: int  # on disk, if the leading items allow it
    shared: bool = False  # whether the folder is shared between machines
    items_per_partition: int | None = None
    executor: Executor | None = None
    workers: int = 1

    @property
    def on_cluster(self) -> bool:
        """Whether the workers share no memory."""
        return self.shared and self.executor is not None

    def map[Result](
        self, task: Callable[..., Result], calls: Iterable[tuple[Any, ...]]
    ) -> Generator[Result]:
        if self.executor is None:
            return (task(*call) for call in calls)
        return self.executor.map(task, calls, self.workers, ordered=False)

    def beside(self, wave_bytes: int) -> MiningLimits:
        """What is left for the waves below one that takes this much of the disk."""
        return self._replace(wave_bytes=max(self.wave_bytes - wave_bytes, self.wave_bytes // 8))

    def less(self, held: int, pair_matrix_bytes: int) -> MiningLimits:
        """Beside bytes that all workers share. What pair counts do not need joins the workspace."""
        pairs = min(self.pair_matrix_bytes, pair_matrix_bytes)
        workspace = self.workspace + self.pair_matrix_bytes - pairs - -(-held // self.workers)
        return self._replace(workspace=workspace // 64 * 64, pair_matrix_bytes=pairs)

    def beside_pairs(self, count: int) -> MiningLimits:
        """The workers share the supports of so many pairs."""
        taken = BYTES_PER_PAIR * count // self.workers
        return self._replace(pair_matrix_bytes=self.pair_matrix_bytes - taken)

    def one_level_down(self) -> MiningLimits:
        """Each level of partitioning keeps its plans and blocks while those below it are mined."""
        return self._replace(workspace=workspace_below(self.workspace))

    def inside_task(self) -> MiningLimits:
        """One worker's part."""
        return self._replace(wave_bytes=self.wave_bytes // self.workers, executor=None, workers=1)
