"""Where a fit runs, what it saves and whom it tells."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from exactvec.objective.remote import OnWorkers, check_workers
from exactvec.objective.shards import Placement, in_this_process
from exactvec.solve.checkpoint import Checkpoint, Position
from exactvec.support.cluster import connect
from exactvec.support.progress import ProgressOption
from exactvec.support.resources import Resources
from exactvec.support.types import PathLike


@dataclass(frozen=True)
class Job:
    """None of this changes the result."""

    resources: Resources
    client: Any = None
    checkpoint: Checkpoint | None = None
    progress: ProgressOption = None

    @property
    def place(self) -> Placement:
        return in_this_process if self.client is None else partial(OnWorkers, self.client)

    def saved(self, name: str) -> Position | None:
        return self.checkpoint.load(name) if self.checkpoint else None

    def offer(self, name: str, position: Position) -> None:
        if self.checkpoint:
            self.checkpoint.offer(name, position)

    def keep(self, name: str, position: Position) -> None:
        if self.checkpoint:
            self.checkpoint.save(name, position)


@contextmanager
def open_job(
    settings: Callable[[], Mapping[str, Any]],
    resources: Resources,
    checkpoint: PathLike | None,
    client: Any,
    progress: ProgressOption,
) -> Iterator[Job]:
    """Reach the workers and claim the checkpoint, which is cleared if the block runs to its end."""
    with connect(client) as cluster:
        if cluster:
            check_workers(cluster)
        if saves := None if checkpoint is None else Checkpoint(checkpoint):
            saves.claim("settings", settings())
        yield Job(resources, cluster, saves, progress)
        if saves:
            saves.clear()
