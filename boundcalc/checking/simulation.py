"""Runs trials in chunks, on any executor, with a result that depends only on the seed."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from boundcalc.errors import BoundError, quoted
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.progress import progress
from boundcalc.foundation.threads import cores

Tally = Callable[[np.random.Generator, int], Floats]

# A chunk's arrays take a few megabytes, so this many threads stay far under 300 MB.
_CHUNK_ELEMENTS = 1 << 18
_MAX_THREADS = 24
_MAX_PENDING = 512


@dataclass(frozen=True)
class Runner:
    """Where trials run, and the seed of one stream of them."""

    seed: tuple[int, ...]
    executor: Executor | None = None

    def stream(self, *index: int) -> Runner:
        """An independent stream. The offset is there because NumPy ignores trailing zeros in a seed."""
        return replace(self, seed=(*self.seed, *(i + 1 for i in index)))

    def total(self, tally: Tally, trials: int, cost: float, combine: Callable = np.add) -> Floats:
        """The tallies of all trials, combined in a fixed order.

        The division into tasks depends on `trials` and `cost` alone, never on the number of workers.
        """
        chunk = max(1, int(_CHUNK_ELEMENTS / max(cost, 4)))
        size = chunk * min(max(trials // (256 * chunk), 2), 64)
        starts = range(0, trials, size)
        tasks = (
            _Task(tally, combine, self.stream(i).seed, min(size, trials - start), chunk)
            for i, start in enumerate(starts)
        )
        with ExitStack() as stack:
            if self.executor is not None:
                results = _in_order(self.executor, tasks, _MAX_PENDING)
            elif (threads := min(cores(), _MAX_THREADS, len(starts))) > 1:
                results = _in_order(stack.enter_context(ThreadPoolExecutor(threads)), tasks, 2 * threads)
            else:
                results = (task() for task in tasks)
            stack.callback(results.close)
            work = stack.enter_context(progress("Simulating", len(starts)))
            return reduce(combine, work.counted(results))


def read_executor(executor: Any) -> Executor | None:
    if hasattr(executor, "get_executor"):  # a Dask client
        executor = executor.get_executor(pure=False)
    if executor is not None and (isinstance(executor, type) or not hasattr(executor, "submit")):
        raise BoundError(f"executor must be a concurrent.futures.Executor; got {quoted(executor)}.")
    return executor


def _in_order(executor: Executor, tasks: Iterable[_Task], window: int) -> Any:
    """Like `executor.map`, which would submit every task at once."""
    pending: deque[Future] = deque()
    try:
        for task in tasks:
            pending.append(executor.submit(_perform, task))
            if len(pending) >= window:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def _perform(task: Callable[[], Floats]) -> Floats:
    return task()


@dataclass(frozen=True)
class _Task:
    tally: Tally
    combine: Callable
    seed: tuple[int, ...]
    trials: int
    chunk: int

    def __call__(self) -> Floats:
        rng = np.random.default_rng(self.seed)
        counts = (min(self.chunk, self.trials - start) for start in range(0, self.trials, self.chunk))
        return reduce(self.combine, (self.tally(rng, count) for count in counts))

    def __reduce__(self) -> tuple:
        # Process pools use plain pickle, which refuses closures and lambdas.
        import cloudpickle

        return _unpacked, (cloudpickle.dumps(vars(self)),)


def _unpacked(fields: bytes) -> _Task:
    import cloudpickle

    return _Task(**cloudpickle.loads(fields))
