"""Progress on standard error, for work that has lasted two seconds and only if that is a terminal."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.table import Table

_AFTER_SECONDS = 2.0
_Item = TypeVar("_Item")
_Value = TypeVar("_Value")


@dataclass(eq=False)
class Work:
    """Without a total, its bar only shows that it goes on."""

    label: str
    total: float | None = None
    done: float = 0
    #: For work that cannot stop to report, such as a library's reading: a way to ask how much is done.
    poll: Callable[[], float] | None = None
    started: float = field(default_factory=time.monotonic)

    def counted(self, items: Iterable[_Item]) -> Iterator[_Item]:
        """The items, each of which is one unit of the work."""
        for item in items:
            yield item
            self.done += 1


#: The main thread's work, outermost first. The outermost owns the display, and the rest are rows of it.
_under_way: list[Work] = []


@contextmanager
def progress(label: str, total: float | None = None, shown: bool | None = None) -> Iterator[Work]:
    """Marks a block or a function as work. `shown` forces the bar on or off, for the work inside it too."""
    work = Work(label, total)
    if threading.current_thread() is not threading.main_thread():
        yield work
        return
    with ExitStack() as stack:
        _under_way.append(work)
        stack.callback(_under_way.remove, work)
        display = stack.enter_context(ExitStack())
        if shown and work is _under_way[0]:
            _open(display, stays=True)
        elif shown is None and work is _under_way[0] and _is_terminal():
            timer = threading.Timer(_AFTER_SECONDS, _open, [display])
            stack.callback(timer.join)
            stack.callback(timer.cancel)
            timer.start()
        yield work
        work.done, work.total, work.poll = 1, 1, None


def each_of(function: Callable[[_Item], _Value], items: Collection[_Item], label: str) -> list[_Value]:
    """The function of each item, as work."""
    with progress(label, len(items) if len(items) > 1 else None) as work:
        return list(map(function, work.counted(items)))


def _is_terminal() -> bool:
    try:
        return sys.stderr.isatty()
    except (AttributeError, ValueError):  # there is no stream, or it is closed
        return False


def _open(display: ExitStack, stays: bool = False) -> None:
    from multiprocessing import parent_process

    from rich.console import Console
    from rich.live import Live

    console = Console(stderr=True)
    if stays or (console.is_interactive and parent_process() is None):  # workers share their parent's screen
        live = Live(console=console, get_renderable=_rows, transient=not stays, redirect_stdout=False)
        display.callback(live.stop)
        live.start(refresh=True)


def _rows() -> Table:
    from rich.progress_bar import ProgressBar
    from rich.table import Table

    rows = Table.grid(padding=(0, 1))
    for depth, work in enumerate(tuple(_under_way)):
        seconds = time.monotonic() - work.started
        if not depth or seconds > _AFTER_SECONDS / 2:
            done = poll() if (poll := work.poll) else work.done
            share = f"{done / work.total:4.0%}" if work.total else ""
            rows.add_row(work.label, ProgressBar(work.total, done, width=30), share, f"{seconds:.0f} s")
    return rows
