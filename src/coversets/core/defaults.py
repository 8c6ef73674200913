"""Defaults and limits that the commands and the Python functions share. `--help` loads this, so it imports little."""

from os import PathLike

from coversets.core.errors import OptionError

TOP, SEARCH_TOP = 20, 10
SETLIST_HOURS = 6
LEAST_SECONDS, LEAST_CLIP_SECONDS = 10, 7  # Of sound, in a library's recording and in a query.
WORDS_MODEL = "openai/whisper-tiny"
MAX_MINUTES, LONGEST_MINUTES = 40.0, 120.0  # The default limit on a recording, and the highest that a user may set.


def checked_top(top: int) -> int:
    if top < 1:
        raise OptionError(f"top must be 1 or more, not {top}")
    return top


def model_for_words(words: bool, model: str | PathLike[str] | None) -> str | None:
    """The Whisper model to use, or None if the words are not to count."""
    if model is not None and not words:
        raise OptionError("words_model names the model for words, so it needs words too")
    return str(model or WORDS_MODEL) if words else None
