class InputError(ValueError):
    """A fault that the user can mend. Pages, the API, commands and jobs show its message as it is."""
