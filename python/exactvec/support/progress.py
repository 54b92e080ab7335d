"""Progress reports: silent by default, to a callback, or on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

SECONDS_BETWEEN_LOG_LINES = 10
SECONDS_BEFORE_A_BAR = 0.5


@dataclass(frozen=True)
class Progress:
    """What a progress callback is told. `total` may be an estimate, or None when unknown."""

    stage: str
    done: float
    total: float | None
    unit: str
    note: str = ""


ProgressOption = bool | Callable[[Progress], None] | None


class Stage:
    """One step of the work. Use it through `stage`."""

    def __init__(self, show: Callable[[Progress], None], start: Progress) -> None:
        self._show = show
        self._last = start
        show(start)

    def reach(self, done: float, total: float | None = None, note: str = "") -> None:
        last = self._last
        self._last = Progress(last.stage, done, total or last.total, last.unit, note)
        self._show(self._last)

    def advance(self, amount: float = 1) -> None:
        self.reach(self._last.done + amount)


@contextmanager
def stage(
    progress: ProgressOption, name: str, total: float | None = None, unit: str = "steps"
) -> Iterator[Stage]:
    """Report one stage as `progress` asks: True shows a bar on a terminal, and lines in a log."""
    start = Progress(name, 0, total, unit)
    if callable(progress):
        yield Stage(progress, start)
    elif not progress:
        yield Stage(lambda _: None, start)
    else:
        with (_bar if sys.stderr.isatty() else _log_lines)(start) as show:
            yield Stage(show, start)


@contextmanager
def _bar(start: Progress) -> Iterator[Callable[[Progress], None]]:
    from tqdm import tqdm

    with tqdm(
        desc=start.stage,
        total=start.total,
        unit=f" {start.unit}",
        unit_scale=(start.total or 0) > 9999 or start.unit == "bytes",
        delay=SECONDS_BEFORE_A_BAR,
        leave=False,
    ) as bar:

        def show(now: Progress) -> None:
            bar.total = now.total
            bar.set_postfix_str(now.note, refresh=False)
            bar.update(now.done - bar.n)

        yield show


@contextmanager
def _log_lines(start: Progress) -> Iterator[Callable[[Progress], None]]:
    began = printed = time.monotonic()
    first: tuple[float, float] | None = None  # A resumed stage does not begin at zero.

    def show(now: Progress) -> None:
        nonlocal printed, first
        clock = time.monotonic()
        if first is None and now.done:
            first = (clock, now.done)
        if clock - printed < SECONDS_BETWEEN_LOG_LINES:
            return
        printed = clock
        parts = [f"{now.done:,.0f}{f' of {now.total:,.0f}' if now.total else ''} {now.unit}"]
        if now.total and first and now.done > first[1]:
            left = (clock - first[0]) * max(now.total - now.done, 0) / (now.done - first[1])
            parts.append(f"about {left:,.0f} s left")
        print(f"{now.stage}: {', '.join(filter(None, [*parts, now.note]))}", file=sys.stderr)

    print(f"{start.stage}: started", file=sys.stderr)
    yield show
    print(f"{start.stage}: done in {time.monotonic() - began:.1f} s", file=sys.stderr)
