"""The global settings of python-flint and NumPy, which must not change an answer."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from flint import ctx

BASE_BITS = 96
_FLINT_DEFAULTS = 53, 10  # bits of a ball, and terms of a series
_LOCK = threading.RLock()
_Arguments = ParamSpec("_Arguments")
_Value = TypeVar("_Value")


class working_precision:
    """Holds the precision for one thread at a time, and puts back what was there.

    All ball arithmetic runs inside this block, so that threads get the same answers as one caller.
    """

    __slots__ = ("_bits", "_saved")

    def __init__(self, bits: int = BASE_BITS) -> None:
        self._bits = bits

    def __enter__(self) -> None:
        _LOCK.acquire()
        self._saved = ctx.prec
        ctx.prec = self._bits

    def __exit__(self, *error: object) -> None:
        ctx.prec = self._saved
        _LOCK.release()


class _Calls:
    """The calls under way. Threads share python-flint's settings, so the last one out restores them."""

    def __init__(self) -> None:
        self._threads: list[int] = []
        self._saved = _FLINT_DEFAULTS

    def __enter__(self) -> None:
        with _LOCK:
            if not self._threads:
                self._saved = ctx.prec, ctx.cap
                ctx.prec, ctx.cap = _FLINT_DEFAULTS
            self._threads.append(threading.get_ident())

    def __exit__(self, *error: object) -> None:
        with _LOCK:
            self._threads.remove(threading.get_ident())
            if not self._threads:
                ctx.prec, ctx.cap = self._saved

    def resume_in_child(self) -> None:
        """Only the thread that forked lives on, so the calls of the others are over."""
        own = [thread for thread in self._threads if thread == threading.get_ident()]
        if self._threads and not own:
            ctx.prec, ctx.cap = self._saved
        self._threads = own
        _LOCK.release()


_CALLS = _Calls()
if hasattr(os, "register_at_fork"):  # Windows cannot fork
    os.register_at_fork(
        before=_LOCK.acquire, after_in_parent=_LOCK.release, after_in_child=_CALLS.resume_in_child
    )


def with_default_settings(function: Callable[_Arguments, _Value]) -> Callable[_Arguments, _Value]:
    """Run a public call under the default settings of python-flint and NumPy, and restore the caller's.

    >>> import numpy as np
    >>> with np.errstate(all="raise"):
    ...     float(with_default_settings(np.exp)(-1000.0))
    0.0
    """

    @wraps(function)
    def call(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> _Value:
        __tracebackhide__ = True  # from pytest's report of a failed assertion
        if "numpy" not in sys.modules:  # then it has no settings of the caller's, and may never be needed
            with _CALLS:
                return function(*arguments, **options)
        import numpy as np

        with _CALLS, np.errstate(all="warn", under="ignore"):
            if not np.get_printoptions()["legacy"]:
                return function(*arguments, **options)
            with np.printoptions(legacy=False):  # else the text of a NumPy float drops digits
                return function(*arguments, **options)

    return call
