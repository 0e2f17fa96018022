class InputError(ValueError):
    """A fault that the user can mend. Pages, the API, commands and jobs show its message as it is."""


class ConflictError(InputError):
    """The request is sound, but the state of the records forbids it."""
