"""How many frames a second some chroma has: what the user says, or else what its file says, or else a guess."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from coversets.core.errors import InputError, OptionError
from coversets.core.features import CHROMA
from coversets.core.tracks import as_track
from coversets.inputs.loaded import Item
from coversets.inputs.recordings.chroma_files import Chroma, read_chroma

_TYPICAL_FRAMES = 450  # Three and a half minutes at the rate of our own chroma.
_SONGS_SAMPLED = 200
_LONGEST_LIKELY_MINUTES = 20


class FrameRate(NamedTuple):
    value: float
    is_given: bool

    def timed(self, chroma: Chroma) -> tuple[np.ndarray, float]:
        """The chroma's frames, and the rate to take them at."""
        return chroma.frames, self.value if self.is_given else chroma.rate or self.value


def check_frame_rate(given: float | None) -> None:
    if given is not None and not 0.1 <= given <= 10_000:
        raise OptionError(f"frame_rate must be from 0.1 to 10,000 frames a second, not {given:g}")


def frame_rate_for(
    items: Sequence[Item], array: str | None, given: float | None, *, are_few: bool = False
) -> FrameRate:
    """The given rate, or else the power of two times ours that makes the typical song a typical length.

    Where songs `are_few` they say little about what is typical, so our rate stands unless it makes them very long.
    """
    if given:
        return FrameRate(given, True)
    lengths = []
    for item in items[:: len(items) // _SONGS_SAMPLED + 1]:
        with suppress(InputError):
            if (chroma := chroma_of_item(item, array)).rate is not None:
                break
            lengths.append(len(chroma.frames))
    if not lengths or (are_few and np.median(lengths) <= 60 * _LONGEST_LIKELY_MINUTES * CHROMA.rate):
        return FrameRate(CHROMA.rate, False)
    return FrameRate(CHROMA.rate * 2 ** max(0, round(np.log2(np.median(lengths) / _TYPICAL_FRAMES))), False)


def chroma_of_item(item: Item, array: str | None) -> Chroma:
    if isinstance(item, np.ndarray):
        return Chroma(item, None)
    if isinstance(item, tuple):
        return read_chroma(item[0], array, item[1])
    return read_chroma(as_track(item).path, array)
