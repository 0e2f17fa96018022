"""The base of everything that a model file holds."""

from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np


@dataclass(frozen=True, eq=False)
class Plain:
    """A frozen dataclass of numbers, arrays and others of its kind. A subclass names the `kind` that files call it."""

    kind: ClassVar[str]
    kinds: ClassVar[dict[str, type["Plain"]]] = {}

    def __init_subclass__(cls, kind: str = "") -> None:
        if kind:
            cls.kind, Plain.kinds[kind] = kind, cls

    def __post_init__(self) -> None:
        for name, value in self.parts().items():
            object.__setattr__(self, name, _settled(value))

    def parts(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


def _settled(value: Any) -> Any:
    """As a file gives it back. BLAS rounds differently on another memory layout."""
    if isinstance(value, np.ndarray):
        return np.ascontiguousarray(value)
    if isinstance(value, list | tuple):
        return tuple(map(_settled, value))
    return value.item() if isinstance(value, np.generic) else value
