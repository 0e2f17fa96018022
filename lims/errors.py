class InputError(ValueError):
    """A fault that the user can mend. Pages, the API, commands and jobs show its message as it is."""


class ConflictError(InputError):
    """The request is sound, but the state of the records forbids it."""


class UnavailableError(InputError):
    """The lab does not answer now. The same request may succeed later."""
