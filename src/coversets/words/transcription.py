"""What Whisper hears in a song, from a few windows of it."""

from functools import cache
from typing import Any

import numpy as np
import scipy

RATE = 16_000
VERSION = 1  # Raise it whenever transcripts change.
WINDOW, _MOST_WINDOWS = 30 * RATE, 4
_FRAME, _HOP = 400, 160
_MOST_TOKENS = 100  # Of a window. Few sing more, and Whisper loops for as long as it may.
_LEAST_LOG_CHANCE = -1.3  # Of a window's tokens, on average.
_START = "<|startoftranscript|>"
# Tokens spell bytes. Those that would not print are moved, in order, to the characters from 256 on.
_BYTES = dict(enumerate([*range(33), *range(127, 161), 173], 256))


def window_starts(seconds: float) -> list[int]:
    """The samples at which to listen: all of a short song, and of a long one evenly between its intro and its end."""
    count = int(np.clip(np.ceil((seconds - 5) / 30), 1, _MOST_WINDOWS))
    spare = max(0.0, seconds - 30 * count)
    return np.linspace(0.2 * spare * RATE, (0.7 * spare + 30 * (count - 1)) * RATE, count).astype(int).tolist()


def heard(model: Any, windows: np.ndarray) -> str:
    """A line of text for each window. The language is the one that is likeliest over them all."""
    from ctranslate2 import StorageView

    encoded = model.encode(StorageView.from_array(np.stack([_log_mel(window, model.n_mels) for window in windows])))
    prompt = [_START]  # Asked for no timestamps, Whisper gives up on far more of the singing.
    if model.is_multilingual:
        chances = [dict(each) for each in model.detect_language(encoded)]
        prompt += max(chances[0], key=lambda language: sum(each[language] for each in chances)), "<|transcribe|>"
    results = model.generate(
        encoded,
        [prompt] * len(windows),
        beam_size=1,
        max_length=2 * _MOST_TOKENS,
        no_repeat_ngram_size=6,
        return_scores=True,
    )
    sure = (result.sequences[0] for result in results if result.scores[0] > _LEAST_LOG_CHANCE)
    texts = ("".join(token for token in tokens if not token.startswith("<|")) for tokens in sure)
    return "\n".join(text.translate(_BYTES).encode("latin-1").decode(errors="ignore").strip() for text in texts)


@cache
def _mel_filters(count: int) -> np.ndarray:
    """Slaney's, which are even up to 1 kHz, and logarithmic above."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2000) / step, count + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(step * (mels - 15)))
    bins = np.fft.rfftfreq(_FRAME, 1 / RATE)
    triangles = np.array([np.interp(bins, edges[band : band + 3], (0, 1, 0)) for band in range(count)])
    return (2 * triangles / (edges[2:] - edges[:-2])[:, None]).astype(np.float32)


def _log_mel(samples: np.ndarray, count: int) -> np.ndarray:
    padded = np.pad(samples, _FRAME // 2, "reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, _FRAME)[:WINDOW:_HOP]
    power = np.square(np.abs(scipy.fft.rfft(frames * np.hanning(_FRAME + 1)[:-1].astype(np.float32))))
    levels = np.log10((_mel_filters(count) @ power.T).clip(min=1e-10))
    return (levels.clip(min=levels.max() - 8) + 4) / 4
