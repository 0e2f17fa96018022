"""Plain Python threads for the compiled code, which releases the GIL.

They live for one call only, so the kernel is safe in any thread and in forked or spawned processes.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numba

Task = TypeVar("Task")
Result = TypeVar("Result")


def thread_count() -> int:
    """`NUMBA_NUM_THREADS`, which defaults to the cores that this process may use."""
    return int(numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


def in_threads(work: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Result]:
    n_threads = min(thread_count(), len(tasks))
    if n_threads < 2:
        return [work(task) for task in tasks]
    with ThreadPoolExecutor(n_threads) as pool:
        return list(pool.map(work, tasks))
