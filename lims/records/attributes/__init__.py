"""The lab's own attributes on pages, in filters and in tables. `inheriting` is how everything reads their values."""

from .inheriting import Conditions, columns_of, defined, existing, matching, value_of, values_of

__all__ = ["Conditions", "columns_of", "defined", "existing", "matching", "value_of", "values_of"]
