"""Plain Python threads for the compiled code, which releases the GIL.

They live for one call only, so the kernel is safe in any thread and in forked or spawned processes. Their number is
Numba's: all usable cores, unless `NUMBA_NUM_THREADS` or `numba.set_num_threads` says fewer.
"""

from collections import deque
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
    results: dict[int, Result] = {}
    pending = iter(range(len(tasks)))

    def drain() -> None:
        try:
            for number in pending:
                results[number] = work(tasks[number])
        finally:
            # After a failure no other thread starts a further task.
            deque(pending, maxlen=0)

    # The caller works too, since a new thread can take as long to start as a task does to finish.
    with ThreadPoolExecutor(n_threads - 1) as pool:
        others = [pool.submit(drain) for _ in range(n_threads - 1)]
        drain()
    for other in others:
        other.result()
    return [results[number] for number in range(len(tasks))]
