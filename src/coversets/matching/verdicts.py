"""The verdict on a query and one song, which `search`, `compare` and `setlist` share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from coversets.core.alignment import Alignment
from coversets.core.features import VIEWS
from coversets.matching import fusion
from coversets.matching.clips import clip_log_odds
from coversets.matching.copies import are_copies
from coversets.matching.identification import Identity, alignment_of_versions, identity, is_clip
from coversets.matching.scorers import Scorer

_RARE = 0.02  # Of unrelated pairs.


@dataclass(frozen=True)
class Verdict:
    """`query` and `song` are the scorer's frames, and `distance` its own. Each part is worked out on demand."""

    scorer: Scorer
    query: np.ndarray
    song: np.ndarray
    distance: float
    songs: int = 2
    sameness: float = 1
    odds_among_rivals: float | None = None  # Takes the place of `clip_odds` in a search.

    @cached_property
    def identity(self) -> Identity:
        if self.scorer.feature == VIEWS:
            return identity(self.query, self.song, self.songs)
        return Identity("copy" if are_copies(self.query, self.song) else "version", -np.inf, 0, None)

    @property
    def is_of_a_clip(self) -> bool:
        return self.scorer.feature == VIEWS and is_clip(self.query, self.song)

    @cached_property
    def clip_odds(self) -> float:
        """The log odds that the query is a clip of another version, by the pair alone. Chroma cannot say."""
        if not self.is_of_a_clip or self.query.shape[1] == 12:
            return -np.inf
        both = fusion.Song(self.query), fusion.Song(self.song)
        return clip_log_odds(*both, fusion.best_match(*both), self.songs)

    @property
    def version_odds(self) -> float:
        """The log odds by harmony, bass and melody."""
        as_clip = self.clip_odds if self.odds_among_rivals is None else self.odds_among_rivals
        own = self.scorer.log_odds(np.array(self.distance), self.songs, self.sameness)
        return float(as_clip if np.isfinite(as_clip) else own)

    @property
    def log_odds(self) -> float:
        """A flicker that is within chance has no say, or it would push weak versions down a ranking."""
        is_cut_from_it = self.is_of_a_clip and self.identity.log_odds >= 0
        return max(self.version_odds, self.identity.log_odds) if is_cut_from_it else self.version_odds

    @property
    def is_placed(self) -> bool:
        """Whether the sound is near enough for its passages to mean anything. Words alone say nothing of where."""
        return self.log_odds >= 0 or bool(self.scorer.chance_share(np.array(self.distance), self.sameness) < _RARE)

    @property
    def alignment(self) -> Alignment | None:
        """With the query first. None for a scorer whose frames keep no time."""
        if not self.scorer.feature.keeps_time:
            return None
        return self.identity.alignment or alignment_of_versions(self.query, self.song)
