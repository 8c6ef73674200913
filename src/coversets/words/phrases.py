"""The phrases that songs share, found through an inverted index of short runs of letters.

Runs need no spaces and survive a misheard word, so they serve any script. A run counts by how rare it is.
"""

import re
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
import polars as pl
import scipy.sparse

from coversets.core.graph import distinct, owners, starts_of
from coversets.runtime import tasks

_RUN, _LEAST_VARIETY = 7, 4  # Letters, and different ones among them.
_LEAST_LETTERS, _LONG_LINE, _LEAST_NEW = 12, 150, 0.4
_MOST_SONGS = 60  # A run that more have is left out, so that the work grows only as the songs do.
_SONGS_AT_ONCE, _PROPOSED_PER_SONG, _PHRASES_SHOWN = 512, 12, 3
_SYLLABLE = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]")  # Worth two letters.
_NO_LETTER = re.compile(r"[\s\d_!-/:-@\[-`{-\xbf\u0300-\u036f\u2000-\u2bff\u3000-\u303f]+")
# What Whisper says to music with no words, having learned from subtitles. It goes on so to the end of its window.
_STOCK = re.compile(
    r"(?i)(^\W*(i'm (not )?(going to|gonna)|i'm (not a fool|not sure|sorry)|we( are|'re) (going|gonna)|we will|we'll|"
    r"the (first|next|second) (step|day|time|one|thing)|and then|a few minutes|now |in the end|\d|이 노래)|"
    r"thanks?( you)?( so much| very much)? for (watching|listening)|subscrib|subtitl|sous-titr|untertitel|"
    r"a little bit (of a|more|tired)|"
    r"see you (in the )?next|next (one|video)|\bvideos?\b|amara\.org|субтитр|ご視聴|字幕|訂閱|订阅|구독|시청).*"
)
# By a pair's score, the log of how much likelier that is for one song than for two. It was read off the wild library.
_WEIGHTS = (0.1, 0.2, 0.36, 0.6, 1, 2, 4), (0, 2.5, 3.5, 4.5, 6, 9, 18)
_WORTH_A_SCORE = 1.0
_WELL_HEARD, _AGAINST_HEARD, _AGAINST_WRITTEN = 300, -1.5, -3.0  # Runs, and log odds.
_CHANCE_IN_FEW = (30, 1300), (2.2, 1)  # Few songs cannot show which runs are common.


class Words(NamedTuple):
    text: str
    is_written: bool  # As lyrics, and not heard.


def _lines(words: Words) -> list[str]:
    """The lines that count. If most of a transcript's are stock phrases or loops, nobody sings in the rest either."""
    if words.is_written:
        return [words.text]
    lines = [_STOCK.sub("", line) for line in words.text.splitlines()]
    sung = [line for line in lines if len(letters := _letters(line)) >= _LEAST_LETTERS and not _is_a_loop(letters)]
    return sung if 2 * len(sung) >= len(lines) else []


def _is_a_loop(letters: str) -> bool:
    return len(letters) > _LONG_LINE and len(np.unique(_runs_in(letters))) < _LEAST_NEW * len(letters)


def _letters(text: str) -> str:
    return _SYLLABLE.sub(r"\g<0>\g<0>", _NO_LETTER.sub("", normalize("NFKD", text.casefold())))


def _runs_in(letters: str) -> np.ndarray:
    """A number for the run that starts at each letter, or 0 where that is a mere "la la la"."""
    codes = np.frombuffer(letters.encode("utf-32-le", "replace"), np.uint32)
    if len(codes) < _RUN:
        return np.zeros(0, np.uint64)
    runs = np.lib.stride_tricks.sliding_window_view(codes.astype(np.uint64), _RUN)
    variety = 1 + np.count_nonzero(np.diff(np.sort(runs)), axis=1)
    return runs @ np.uint64(0x9E3779B97F4A7C15) ** np.arange(_RUN, dtype=np.uint64) * (variety >= _LEAST_VARIETY)


def _runs_of(words: Words) -> np.ndarray:
    runs = distinct(np.zeros(1, np.uint64), *(_runs_in(_letters(line)) for line in _lines(words)))
    return runs[1:]


class PhraseIndex:
    """Called with pairs of rows, it gives the log odds that their words add."""

    def __init__(self, words: list[Words]) -> None:
        self._words, runs = words, list(map(_runs_of, words))
        self._runs, places, counts = np.unique(np.concatenate(runs), return_inverse=True, return_counts=True)
        self._lengths, self._is_written = np.array(list(map(len, runs))), np.array([each.is_written for each in words])
        self._counts, starts = counts, starts_of(self._lengths)
        self._has = scipy.sparse.csr_array(
            (counts[places] <= _MOST_SONGS, places, starts), (len(words), len(counts)), dtype=np.float32
        )
        self._has.eliminate_zeros()
        self._rare, self._by_run = (self._has * _rarity(counts)).tocsr(), self._has.T.tocsr()

    def __call__(self, pairs: np.ndarray) -> np.ndarray:
        blocks = (pairs[start:stop].T for start, stop in tasks.spans(len(pairs), 20 * _SONGS_AT_ONCE))
        shared = np.concatenate(
            [[], *((self._rare[first] * self._has[second]).sum(axis=1) for first, second in blocks)]
        )
        return self._weights(shared, self._lengths[pairs[:, 0]], self._is_written[pairs[:, 0]], pairs[:, 1])

    def weights_for(self, words: Words) -> np.ndarray:
        """Between some other song's words and each of these songs."""
        runs = _runs_of(words)
        places = np.intersect1d(self._runs, runs, assume_unique=True, return_indices=True)[1]
        shared = _rarity(self._counts[places] + 1) @ self._by_run[places]
        return self._weights(shared, np.array(len(runs)), np.array(words.is_written), np.arange(len(shared)))

    def _weights(
        self, shared: np.ndarray, lengths: np.ndarray, is_written: np.ndarray, others: np.ndarray
    ) -> np.ndarray:
        sizes = (lengths + 200.0) * (self._lengths[others] + 200)
        by_chance = np.interp(np.log(len(self._words)), np.log(_CHANCE_IN_FEW[0]), _CHANCE_IN_FEW[1])
        weights = np.interp(shared / sizes**0.25 / by_chance, *_WEIGHTS)
        are_written, fewest = is_written & self._is_written[others], np.minimum(lengths, self._lengths[others])
        weights[are_written & (shared < 0.06 * fewest)] = 0  # Lyrics that are one song's share more than a line.
        against = np.where(are_written, _AGAINST_WRITTEN, _AGAINST_HEARD) * (
            fewest >= _WELL_HEARD / (1 + 2 * are_written)
        )
        return np.where(weights > 0, weights, against)

    def shared_phrases(self) -> pl.DataFrame:
        """The pairs `a` and `b` whose words deserve a look at their sound, with what they share as `detail`."""
        found = [pl.DataFrame(schema={"a": pl.Int64, "b": pl.Int64, "weight": pl.Float64})]
        for start, stop in tasks.spans(len(self._words), _SONGS_AT_ONCE):
            shared = self._rare[start:stop] @ self._by_run
            first, second = start + owners(shared.indptr).astype(np.int64), shared.indices.astype(np.int64)
            weights = self._weights(shared.data, self._lengths[first], self._is_written[first], second)
            pairs = pl.DataFrame({"a": first, "b": second, "weight": weights})
            pairs = pairs.filter(pl.col("a") != pl.col("b"), pl.col("weight") >= _WORTH_A_SCORE)
            found.append(
                pairs.filter(pl.col("weight").rank("ordinal", descending=True).over("a") <= _PROPOSED_PER_SONG)
            )
        pairs = (
            pl.concat(found)
            .select(a=pl.min_horizontal("a", "b"), b=pl.max_horizontal("a", "b"))
            .unique()
            .sort("a", "b")
        )
        details = [
            "both sing " + ", ".join(f'"{each}"' for each in self.phrases_of(*pair)) for pair in pairs.iter_rows()
        ]
        return pairs.with_columns(detail=pl.Series(details, dtype=pl.String))

    def phrases_of(self, first: int, second: int) -> list[str]:
        """The longest stretches of the first song's words that the second has too."""
        theirs, phrases = _runs_of(self._words[second]), []
        for line in _lines(self._words[first]):
            words = re.findall(rf"{_SYLLABLE.pattern}|\s*[^\s\u3040-\u30ff\u3400-\u9fff]+", line)
            letters = list(map(_letters, words))
            word_of = np.repeat(np.arange(len(words)), list(map(len, letters)))
            is_shared = np.isin(_runs_in("".join(letters)), theirs)
            for start, stop in np.flatnonzero(np.diff(np.r_[False, is_shared, False])).reshape(-1, 2):
                text = "".join(words[word_of[start] : word_of[stop + _RUN - 2] + 1])
                phrases.append((stop - start, " ".join(text.split())[:60].strip(" ,.")))
        return list(dict.fromkeys(text for _, text in sorted(phrases, reverse=True)))[:_PHRASES_SHOWN]


def _rarity(counts: np.ndarray) -> np.ndarray:
    """A run's weight, if so many songs have it."""
    return np.minimum(1, 2 / np.maximum(1, counts - 1)).astype(np.float32)
