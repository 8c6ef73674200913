"""Defaults and limits that the commands and the Python functions share. `--help` loads this, so it imports little."""

from coversets.core.errors import OptionError

TOP, SEARCH_TOP = 20, 10
MAX_MINUTES, LONGEST_MINUTES = 40.0, 120.0  # The default limit on a recording, and the highest that a user may set.


def checked_top(top: int) -> int:
    if top < 1:
        raise OptionError(f"top must be 1 or more, not {top}")
    return top
