"""Progress of long work, reported to whoever listens, so that no function needs a callback argument."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import TypeVar

T = TypeVar("T")
Listener = Callable[[float, str], None]


@dataclass(frozen=True)
class _Span:
    listener: Listener
    start: float = 0.0
    width: float = 1.0
    label: str = ""


_span: ContextVar[_Span | None] = ContextVar("progress", default=None)


@contextmanager
def _within(span: _Span | None) -> Iterator[None]:
    token = _span.set(span)
    try:
        yield
    finally:
        _span.reset(token)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Call `listener(share done, stage label)` whenever the enclosed work reports."""
    with _within(_Span(listener)):
        yield


def report(share: float) -> None:
    """Say how much of the current stage is done, from 0 to 1."""
    if span := _span.get():
        span.listener(span.start + span.width * min(share, 1.0), span.label)


@contextmanager
def stage(start: float, stop: float, label: str = "") -> Iterator[None]:
    """Let the enclosed work fill the part from `start` to `stop` of the current stage."""
    span = _span.get()
    if span:
        span = replace(
            span, start=span.start + span.width * start, width=span.width * (stop - start), label=label or span.label
        )
    with _within(span):
        report(0.0)
        yield
        report(1.0)


def track(items: Sequence[T]) -> Iterator[T]:
    """Report before each item of a loop whose body reports nothing itself."""
    for done, item in enumerate(items):
        report(done / len(items))
        yield item
