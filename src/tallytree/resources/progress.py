"""Stages: their times, and a progress bar on a terminal."""

import shutil
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

REDRAW_SECONDS = 0.2
BAR_CELLS = 24


class Progress:
    """Prints to standard error if `visible`, and draws only where that is a terminal."""

    def __init__(self, visible: bool) -> None:
        self.visible = visible
        self.seconds: defaultdict[str, float] = defaultdict(float)
        self._open: list[str] = []
        self._switched = self._drawn = time.monotonic()
        self._on_screen = 0  # characters

    def say(self, line: str) -> None:
        if self.visible:
            self.clear()
            print(printable(line), file=sys.stderr)

    @contextmanager
    def timed(self, name: str) -> Iterator[None]:
        """Charge the time inside to `name`, and not to the stage around it."""
        self._charge()
        self._open.append(name)
        try:
            yield
        finally:
            self._charge()
            self._open.remove(name)

    @contextmanager
    def stage(self, name: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
        """Time a stage, and yield a function that adds to the work done out of `total`."""
        start, done = time.monotonic(), 0.0
        drawing = self.visible and sys.stderr.isatty()

        def advance(amount: float) -> None:
            nonlocal done
            done += amount
            if drawing and (now := time.monotonic()) - self._drawn > REDRAW_SECONDS:
                line = bar(name, done, total, now - start)[: shutil.get_terminal_size().columns - 1]
                print(f"\r{line:{self._on_screen}}", end="", file=sys.stderr, flush=True)
                self._drawn, self._on_screen = now, len(line)

        with self.timed(name):  # its bar stays until something takes its place
            yield advance

    def totals(self) -> dict[str, float]:
        """The seconds of each stage so far. They add up to all the time since the start."""
        self._charge()
        return {name: round(seconds, 4) for name, seconds in self.seconds.items()}

    def _charge(self) -> None:
        now = time.monotonic()
        self.seconds[self._open[-1] if self._open else "other"] += now - self._switched
        self._switched = now

    def clear(self) -> None:
        if self._on_screen:
            print(f"\r{'':{self._on_screen}}\r", end="", file=sys.stderr, flush=True)
            self._on_screen = 0


_watching: ContextVar[Progress | None] = ContextVar("progress", default=None)


@contextmanager
def watched_by(progress: Progress) -> Iterator[None]:
    """Like a log, progress is reported from any depth, to whoever has started the work."""
    token = _watching.set(progress)
    try:
        yield
    finally:
        _watching.reset(token)
        progress.clear()


def current() -> Progress:
    return _watching.get() or Progress(visible=False)


def say(line: str) -> None:
    current().say(line)


def clear() -> None:
    """Before anything else is printed."""
    current().clear()


def timed(name: str) -> AbstractContextManager[None]:
    return current().timed(name)


def stage(name: str, total: float | None = None) -> AbstractContextManager[Callable[[float], None]]:
    return current().stage(name, total)


def bar(name: str, done: float, total: float | None, elapsed: float) -> str:
    if not total or not done:
        return f"{name:<6} {done:,.0f} so far, {_clock(elapsed)}"
    part = min(done / total, 1.0)
    cells = ("#" * round(part * BAR_CELLS)).ljust(BAR_CELLS, "-")
    return f"{name:<6} [{cells}] {part:4.0%}  about {_clock(elapsed / part - elapsed)} left"


def _clock(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(round(seconds), 60))


def printable(text: str) -> str:
    """Spell out control characters, so that a label cannot drive the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
