"""The error for bad arguments and files, which every layer may raise."""


class InputError(ValueError):
    """An argument or a file cannot be used. The message is one line that names the cause."""
