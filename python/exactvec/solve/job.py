"""A fit's resources, workers, checkpoint and progress reports."""

import os
import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from types import FrameType
from typing import Any, cast

from exactvec.objective.remote import OnWorkers, fit_build
from exactvec.objective.shards import Placement, in_this_process
from exactvec.solve.checkpoint import Checkpoint, SolverState, locked_checkpoint
from exactvec.solve.settings import Settings
from exactvec.support.cluster import check_workers, connect
from exactvec.support.errors import InputError, import_extra, option
from exactvec.support.progress import ProgressOption
from exactvec.support.resources import Resources
from exactvec.support.types import PathLike


class Termination:
    """SIGTERM saves the work, and then does what it would have done. Inside `held`, it waits.

    Python runs a handler between any two steps of the main thread, and the core lets it run during
    an evaluation. So whoever changes a state holds the signal until the state is consistent.
    """

    def __init__(self) -> None:
        self._is_held = self._is_waiting = False

    @contextmanager
    def saving(self, checkpoint: Checkpoint) -> Iterator[None]:
        previous = signal.getsignal(signal.SIGTERM)  # None, if it was not set from Python.
        is_main = threading.current_thread() is threading.main_thread()
        if not is_main or previous in (signal.SIG_IGN, None):
            yield
            return
        process = os.getpid()

        def handle(number: int, frame: FrameType | None) -> None:
            is_ours = os.getpid() == process  # A forked child inherits the handler.
            if is_ours and self._is_held:
                self._is_waiting = True
                return
            try:
                if is_ours:
                    with self.held():
                        checkpoint.flush()
                        self._is_waiting = False  # One that came meanwhile asks for the same.
            finally:
                signal.signal(number, previous)
                signal.raise_signal(number)
            signal.signal(number, handle)  # The program has chosen to carry on.

        signal.signal(signal.SIGTERM, handle)
        try:
            yield
        finally:
            if signal.getsignal(signal.SIGTERM) is handle:
                signal.signal(signal.SIGTERM, previous)

    @contextmanager
    def held(self, is_held: bool = True) -> Iterator[None]:
        before = self._is_held
        try:
            self._hold(is_held)
            yield
        finally:
            self._hold(before)

    def _hold(self, is_held: bool) -> None:
        self._is_held = is_held
        if self._is_waiting and not is_held:
            self._is_waiting = False
            signal.raise_signal(signal.SIGTERM)


@dataclass(frozen=True)
class Job:
    """None of this changes the result, except a device among the resources."""

    resources: Resources
    client: Any = None
    checkpoint: Checkpoint | None = None
    progress: ProgressOption = None
    termination: Termination = field(default_factory=Termination)

    @property
    def place(self) -> Placement:
        if self.resources.device:
            return cast(Placement, self.resources.device.place)
        return in_this_process if self.client is None else partial(OnWorkers, self.client)

    def saved(self, name: str) -> SolverState | None:
        return self.checkpoint.load(name) if self.checkpoint else None

    def offer(self, name: str, solver_state: SolverState) -> None:
        """Save it if that is cheap enough, or else on SIGTERM, unless another has come since."""
        if self.checkpoint:
            with self.termination.held():
                self.checkpoint.offer(name, solver_state)

    def keep(self, name: str, solver_state: SolverState) -> None:
        if self.checkpoint:
            with self.termination.held():
                self.checkpoint.save(name, solver_state)

    @contextmanager
    def deferring_sigterm(self, name: str, solver_state: SolverState) -> Iterator[None]:
        """The state changes in this block, so SIGTERM waits for `interruptible` or for the end."""
        with self.termination.held():
            try:
                yield
            except BaseException:
                if self.checkpoint:  # It may have been left half changed.
                    self.checkpoint.follow(name, None)
                raise
            if self.checkpoint:
                self.checkpoint.follow(name, solver_state)

    @contextmanager
    def interruptible(self, name: str, solver_state: SolverState) -> Iterator[None]:
        """For long work inside `deferring_sigterm`, during which the state is safe to save."""
        if self.checkpoint:
            self.checkpoint.follow(name, solver_state)
        with self.termination.held(False):
            yield


@contextmanager
def using_device(
    device: Any, settings: Settings, resources: Resources, client: Any
) -> Iterator[Resources]:
    """The resources with the device that the settings ask for, once it has been seen to work."""
    if settings.device is None:
        yield resources
        return
    if client is not None:
        raise InputError(f"dask workers use the core, so leave out {option('device')} or them")
    import_extra("torch", "torch")
    from exactvec.objective.device.device import Device

    opened = Device(device, settings.allows_rounding)
    with opened.in_use(resources.threads):
        yield replace(resources, device=opened)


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
            check_workers(cluster, fit_build)
        if checkpoint is None:
            yield Job(resources, cluster, None, progress)
            return
        with locked_checkpoint(checkpoint) as saves:
            saves.claim("settings", settings())
            job = Job(resources, cluster, saves, progress)
            with job.termination.saving(saves):
                yield job
            saves.clear()
