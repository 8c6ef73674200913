"""`chroma`: one file's features."""

from os import PathLike
from pathlib import Path

import numpy as np

from coversets.audio.analysis import read_sound, warn_if_partial
from coversets.audio.chroma import chroma_of
from coversets.core.defaults import LONGEST_MINUTES
from coversets.core.errors import InputError
from coversets.core.tracks import Track


def chroma(path: str | PathLike[str]) -> np.ndarray:
    """An audio file's chroma: shape (frames, 12), C first, 2.15 frames a second, corrected for its tuning.

    Each frame has length 1, or is all zeros where the file is silent.
    """
    try:
        sound = read_sound(Track(Path(path)), LONGEST_MINUTES)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    warn_if_partial(path, sound.tags)
    return chroma_of(sound.semitones)
