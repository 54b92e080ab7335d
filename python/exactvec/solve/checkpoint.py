"""A folder from which a stopped job carries on."""

import json
import logging
import os
import time
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from exactvec.objective.normaliser import Check
from exactvec.optimize.lbfgs import Search, State
from exactvec.storage.archive import Format, has_member, read_archive, write_archive
from exactvec.support.errors import InputError
from exactvec.support.output import atomic_write, check_output
from exactvec.support.types import Array, PathLike

logger = logging.getLogger(__name__)

# Only files whose names begin like this are ever replaced or removed.
PREFIX = "exactvec-checkpoint-"
FORMAT = Format("checkpoint", 4)
_FIELDS = ("rough", "drawn", "corrections", "outdated")
_ARRAYS = ("clusters", "signs", "origin")
# Saving may take this fraction of the time. It leaves room under 5% for one slow save.
SAVING_FRACTION = 0.03
# The write speed that is assumed until a save has been timed.
ASSUMED_BYTES_PER_SECOND = 300e6


@dataclass
class SolverState:
    """How far an optimisation has got.

    Attributes:
        clusters: Each context's cluster in the far field.
        origin: The point at which the far field was drawn. None stands for the current point.
        signs: In a tied fit, the ±1 for each axis.
        rough: Whether the far field is the rough one of the early iterations.
        outdated: Whether the state's value and gradient are those of another objective.
        drawn: The iteration at which the far field was drawn.
        check: The far field's error at the current point.
        corrections: For each iteration, the true objective less the far field's.
        gradient_norm, stop_reason: Set at the end.
    """

    state: State
    clusters: Array | None
    signs: Array | None = None
    rough: bool = False
    rough_iterations: int = 0
    outdated: bool = False
    drawn: int = 0
    origin: Array | None = None
    check: Check | None = None
    corrections: dict[int, float] = field(default_factory=dict)
    gradient_norm: float = 0.0
    stop_reason: str = ""

    def far_origin(self) -> Array:
        """A far field gets a copy of the point, since the solver reuses its memory."""
        if self.origin is None and self.clusters is not None:
            self.origin = self.state.point.copy()
        return self.state.point if self.origin is None else self.origin


class Checkpoint:
    """Each file is replaced whole. A record of the job is written before the first of them.

    The record holds a random mark, and so does the name of each of the job's files. So even where
    locks do not work, a job cannot take another's file for its own.
    """

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder)
        self._record_file = self.folder / f"{PREFIX}job.json"
        self._record, self._recorded = self._read_record(), False
        self._remove(f".{PREFIX}*")
        if not self._record:
            self._remove(f"{PREFIX}*.npz")
            self._record["files"] = {"mark": f"{os.urandom(4).hex()}-"}
        self._unsaved: tuple[str, weakref.ref[SolverState]] | None = None
        self._began, self._spent = time.monotonic(), 0.0
        self._seconds_per_byte = 1 / ASSUMED_BYTES_PER_SECOND

    def claim(self, part: str, facts: Mapping[str, Any]) -> None:
        """State a part of what defines this job, and refuse a folder that holds another."""
        now = json.loads(json.dumps(facts))
        before = self._record.setdefault(part, now)
        differences = [
            f"{name} was {_shown(before.get(name))} and is now {_shown(now.get(name))}"
            for name in before | now
            if before.get(name) != now.get(name)
        ]
        if differences:
            raise InputError(
                f"the checkpoint in {self.folder} is from another job: {'; '.join(differences)}. "
                f"Run that job again, name another folder, or delete its {PREFIX}* files"
            )
        self._recorded = False

    def path(self, name: str) -> Path:
        return self.folder / f"{PREFIX}{self.recorded('files').get('mark', '')}{name}.npz"

    def write(self, name: str, writer: Callable[[Path], None]) -> None:
        began = time.monotonic()
        if not self._recorded:
            with atomic_write(self._record_file) as file:
                file.write(json.dumps(self._record, indent=2).encode())
            self._recorded = True
        writer(self.path(name))
        seconds = time.monotonic() - began
        self._spent += seconds
        self._seconds_per_byte = seconds / self.path(name).stat().st_size
        logger.info("saved %s in %.3f s", self.path(name), seconds)

    def offer(self, name: str, solver_state: SolverState) -> None:
        """Save, if that keeps all the saving within its fraction of the time so far."""
        size = sum(array.nbytes for array in _flatten(solver_state)[1].values())
        cost = self._seconds_per_byte * size
        if self._spent + cost <= SAVING_FRACTION * (time.monotonic() - self._began):
            self.save(name, solver_state)
        else:
            self.follow(name, solver_state)

    def follow(self, name: str, solver_state: SolverState | None) -> None:
        """Choose the state that `flush` will save. A weak reference lets its memory be freed."""
        self._unsaved = (name, weakref.ref(solver_state)) if solver_state else None

    def flush(self) -> None:
        if self._unsaved and (solver_state := self._unsaved[1]()):
            self.save(self._unsaved[0], solver_state)

    def save(self, name: str, solver_state: SolverState) -> None:
        header, arrays = _flatten(solver_state)
        self.write(name, lambda path: write_archive(path, FORMAT, header, arrays))
        self._unsaved = None

    def holds_two_matrices(self, name: str) -> bool:
        """Whether the saved fit has W and C untied, as the resumed one must then have."""
        return self.path(name).exists() and not has_member(self.path(name), "signs")

    def recorded(self, part: str) -> Mapping[str, Any]:
        return self._record.get(part, {})

    def load(self, name: str) -> SolverState | None:
        if not self.path(name).exists():
            return None
        with read_archive(self.path(name), FORMAT) as (header, arrays):
            return _rebuild(header, arrays)

    def discard(self, prefix: str) -> None:
        """Remove this job's files whose names begin with `prefix`."""
        self._remove(self.path(f"{prefix}*").name)

    def clear(self) -> None:
        self._unsaved = None
        for pattern in f".{PREFIX}*", f"{PREFIX}*.npz", self._record_file.name:
            self._remove(pattern)

    def _read_record(self) -> dict[str, dict[str, Any]]:
        if not self._record_file.exists():
            return {}
        try:
            parts = json.loads(self._record_file.read_bytes())
            return {name: dict(facts) for name, facts in parts.items()}
        except (ValueError, TypeError, AttributeError) as error:
            raise InputError(f"{self._record_file} is damaged; delete it to start over") from error

    def _remove(self, pattern: str) -> None:
        for path in self.folder.glob(pattern):
            path.unlink(missing_ok=True)


@contextmanager
def locked_checkpoint(folder: PathLike) -> Iterator[Checkpoint]:
    """The system drops the lock when the process ends, however it ends."""
    if Path(folder).exists() and not Path(folder).is_dir():
        raise InputError(f"the checkpoint {folder} is a file; name a folder")
    Path(folder).mkdir(parents=True, exist_ok=True)
    check_output(path := Path(folder, f"{PREFIX}lock"))
    from filelock import Timeout, UnixFileLock

    with ExitStack() as held:
        try:
            held.enter_context(UnixFileLock(path, timeout=0, fallback_to_soft=False))
        except Timeout:
            raise InputError(
                f"another job is using the checkpoint in {folder}; "
                "wait for it to end, or name another folder"
            ) from None
        except OSError as error:
            logger.warning("%s cannot be locked (%s); run one job at a time", path, error.strerror)
        held.callback(path.unlink, missing_ok=True)
        yield Checkpoint(folder)


def _shown(value: object) -> str:
    return "not given" if value is None else str(value)


def _flatten(at: SolverState) -> tuple[dict[str, Any], dict[str, Array]]:
    """The header has "state" once the point has been evaluated, or "outcome" at the end."""
    state, header = at.state, {name: getattr(at, name) for name in _FIELDS}
    parts = {"point": state.point} | {name: getattr(at, name) for name in _ARRAYS}
    if at.check:
        parts |= {"check_errors": at.check.errors, "check_repeats": at.check.repeats}
    arrays = {name: part for name, part in parts.items() if part is not None}
    work = {"history": state.history, "evaluations": state.evaluations}
    work["rough_iterations"] = at.rough_iterations
    if at.stop_reason:
        end = {"gradient_norm": at.gradient_norm, "stop_reason": at.stop_reason}
        header["outcome"] = work | end
    elif state.history:
        header["state"] = work | {"scale": state.scale}
        if state.search:
            arrays["direction"], arrays["old_gradient"], *header["search"] = state.search
        elif not at.outdated:  # Otherwise an evaluation may be writing to it.
            arrays["gradient"] = state.gradient
        for name in "steps", "changes":
            arrays |= {f"{name}{index}": array for index, array in enumerate(getattr(state, name))}
    return header, arrays


def _rebuild(header: dict[str, Any], arrays: dict[str, Array]) -> SolverState:
    state, work = State.at(arrays["point"]), header.get("state") or header.get("outcome") or {}
    parts: dict[str, Any] = {name: arrays.get(name) for name in _ARRAYS}
    at = SolverState(state, **parts, **{name: header[name] for name in _FIELDS})
    at.corrections = {int(iteration): size for iteration, size in at.corrections.items()}
    if "check_errors" in arrays:
        at.check = Check(arrays["check_errors"], arrays["check_repeats"])
    if work:
        state.history, state.evaluations = work["history"], work["evaluations"]
        at.rough_iterations = work["rough_iterations"]
    if "outcome" in header:
        at.gradient_norm, at.stop_reason = work["gradient_norm"], work["stop_reason"]
    if "state" in header:
        state.gradient, state.scale = arrays.get("gradient", state.gradient), work["scale"]
        state.steps = [array for name, array in arrays.items() if name.startswith("steps")]
        state.changes = [array for name, array in arrays.items() if name.startswith("changes")]
    if "search" in header:
        state.search = Search(arrays["direction"], arrays["old_gradient"], *header["search"])
    return at
