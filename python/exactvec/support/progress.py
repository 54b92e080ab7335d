"""Progress reports: silent by default, to a callback, or on standard error."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

SECONDS_BETWEEN_LOG_LINES = 10
USUAL_TERMINAL = 80, 24


@dataclass(frozen=True)
class Progress:
    """What a progress callback is told. `total` is fixed for a stage, or None if unknown."""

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

    def reach(self, done: float, note: str = "") -> None:
        self._last = replace(self._last, done=min(done, self._last.total or done), note=note)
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

    columns, lines = os.get_terminal_size(sys.stderr.fileno())
    counted = "{desc}: {percentage:3.0f}% |{bar}| {n_fmt}/{total_fmt}{unit}, {remaining} left"
    with tqdm(
        desc=start.stage,
        total=start.total,
        unit=f" {start.unit}",
        unit_scale=(start.total or 0) > 9999 or start.unit == "bytes",
        bar_format=counted if start.total else "{desc}...",
        # A container's terminal may report a size of zero, in which tqdm would draw nothing.
        ncols=(columns or USUAL_TERMINAL[0]) - 1,
        nrows=lines or USUAL_TERMINAL[1],
        miniters=0,
        leave=False,
    ) as bar:

        def show(now: Progress) -> None:
            if now.done and not now.total:
                unit = now.unit.removesuffix("s") if now.done == 1 else now.unit
                bar.bar_format = f"{{desc}}: {{n_fmt}} {unit}{{postfix}}"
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
