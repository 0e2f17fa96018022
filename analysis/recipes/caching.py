"""Costly steps, fitted once for all the runs that share their data, settings and seed."""

import hashlib
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from analysis.chemometrics import persistence

# A quicker fit costs less than storing it, and a larger one more than it saves.
LEAST_SECONDS = 0.05
MOST_BYTES = 2 << 20


class Store(Protocol):
    def get(self, key: str) -> bytes | None: ...
    def put(self, key: str, content: bytes) -> None: ...


@dataclass
class _Cache:
    store: Store
    # Differs between versions of the software, whose results may differ.
    salt: str
    seconds_saved: float = 0.0


_cache: ContextVar[_Cache | None] = ContextVar("cache", default=None)


@contextmanager
def caching(store: Store, salt: str) -> Iterator[None]:
    token = _cache.set(_Cache(store, salt))
    try:
        yield
    finally:
        _cache.reset(token)


def clock() -> float:
    """Seconds, running on through the time that the cache saved, so that methods can still be compared by it."""
    cache = _cache.get()
    return time.perf_counter() + (cache.seconds_saved if cache else 0)


def cached(fit: Callable[[], Any], settings: str, *arrays: np.ndarray | None) -> Any:
    """`fit()`, which must depend on nothing but `settings` and `arrays`."""
    cache = _cache.get()
    if cache is None:
        return fit()
    digest = hashlib.sha256(f"{cache.salt}\n{settings}".encode())
    for array in arrays:
        plain = np.ascontiguousarray([] if array is None else array.astype(str) if array.dtype == object else array)
        digest.update(f"\n{plain.dtype}{plain.shape}".encode())
        digest.update(plain.view(np.uint8).data)
    if content := cache.store.get(digest.hexdigest()):
        fitted, seconds = persistence.loads(content)
        cache.seconds_saved += seconds
        return fitted
    start = time.perf_counter()
    fitted = fit()
    if (seconds := time.perf_counter() - start) >= LEAST_SECONDS:
        content = persistence.dumps([fitted, seconds])
        if len(content) <= MOST_BYTES:
            cache.store.put(digest.hexdigest(), content)
    return fitted
