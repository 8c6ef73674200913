"""The errors that users are meant to see. Each message is one line that names the cause."""


class InputError(ValueError):
    """The input cannot be used."""


class OptionError(InputError):
    """An option has a name or value that the call does not take."""
