"""Timing and tables that the benchmarks of the numerical methods share."""

import gc
import multiprocessing
import os
import timeit
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor, wait
from dataclasses import dataclass
from functools import partial

import psutil

SIZES = ((100, 2151), (500, 1500), (5000, 1000))

# (method, rows, bands) -> seconds. It must be importable, since it runs in a new process.
TimeAtSize = Callable[[str, int, int], float]


@dataclass(frozen=True)
class Comparison:
    work: str
    ours_s: float
    peer: str
    theirs_s: float


def wall_times(work: Callable[[], object], repeats: int) -> list[float]:
    """Seconds of each call as a user would wait for it, so with the garbage collector on."""
    return timeit.repeat(work, gc.enable, number=1, repeat=repeats)


def best_time(work: Callable[[], object], repeats: int = 3) -> float:
    """Wall-clock seconds, after one call that loads and compiles."""
    return min(timeit.repeat(work, number=1, repeat=repeats + 1)[1:])


def print_comparisons(rows: Iterable[Comparison]) -> None:
    print("| Work | Xylolab, ms | Peer | Peer, ms | Ratio |\n|---|--:|---|--:|--:|")
    for row in rows:
        ours, theirs = (f"{float(f'{1000 * seconds:.3g}'):,g}" for seconds in (row.ours_s, row.theirs_s))
        print(f"| {row.work} | {ours} | {row.peer} | {theirs} | {row.theirs_s / row.ours_s:.3g} |", flush=True)


def print_sizes(time_at_size: TimeAtSize, methods: Iterable[str], *, in_one_process: bool = False) -> None:
    """One process for a whole table saves the imports, and overstates memory by what earlier methods left behind."""
    print("| Method |", *(f"{rows:,} × {bands:,} |" for rows, bands in SIZES))
    print("|---|" + "--:|" * len(SIZES))
    with _new_process() as pool:
        measure = partial(_measure, pool) if in_one_process else time_and_memory
        for method in methods:
            print(f"| {method} |", *(f"{measure(time_at_size, method, size)} |" for size in SIZES), flush=True)


def time_and_memory(time_at_size: TimeAtSize, method: str, size: tuple[int, int]) -> str:
    """In a process of its own, whose memory is sampled while it works."""
    with _new_process() as pool:
        return _measure(pool, time_at_size, method, size)


def _new_process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def _measure(pool: ProcessPoolExecutor, time_at_size: TimeAtSize, method: str, size: tuple[int, int]) -> str:
    worker = psutil.Process(pool.submit(os.getpid).result())
    job, peak = pool.submit(time_at_size, method, *size), worker.memory_info().rss
    while wait([job], timeout=0.01).not_done:
        peak = max(peak, worker.memory_info().rss)
    return f"{float(f'{job.result():.2g}'):g} s, {round(peak / 1e6, -1):.0f} MB"
