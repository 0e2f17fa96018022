"""Plain Python threads for the compiled code, which releases the GIL.

They live for one call only, so the kernel is safe in any thread and in forked or spawned processes. Their number is
Numba's: all usable cores, unless `NUMBA_NUM_THREADS` or `numba.set_num_threads` says fewer.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numba

Task = TypeVar("Task")
Result = TypeVar("Result")


def in_threads(work: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Result]:
    n_threads = min(numba.get_num_threads(), len(tasks)) if len(tasks) > 1 else 1
    if n_threads < 2:
        return [work(task) for task in tasks]
    with ThreadPoolExecutor(n_threads) as pool:
        return list(pool.map(work, tasks))
