"""`auto`: sets and probabilities from any system's scores, with no threshold to tune."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from coversets.core.collection import Grouping, Known, Links
from coversets.core.errors import OptionError
from coversets.core.evidence import Clues
from coversets.core.graph import owners
from coversets.core.method import Method, Parameters
from coversets.core.scores import Scores
from coversets.linking.beliefs import Beliefs, beliefs_about
from coversets.linking.clues import with_clues
from coversets.linking.combination import System, combined
from coversets.linking.further_links import with_brief_songs
from coversets.linking.preparation import Prepared, prepare
from coversets.linking.sets import link_sets
from coversets.linking.settling import constrained, settled

_THRESHOLD_BY_COVERED_SHARE = (0.25, 0.6), (0.55, 0.5)
_THRESHOLD_BY_SONGS = (15, 40), (0.7, 0.5)  # A few bare scores can look clustered by chance.
_LENIENCY = 0.2


class Auto(Method):
    """`copies` are the pairs of rows that are one recording, if the caller knows. `also` has further systems.

    `holders` are the rows that hold several songs, and so are versions of none.
    """

    def __init__(
        self,
        scores: Scores,
        copies: np.ndarray | None = None,
        also: Sequence[System] = (),
        clues: Clues | None = None,
        holders: Sequence[int] = (),
    ) -> None:
        super().__init__(scores)
        self._copies, self._also, self._clues, self._holders = copies, also, clues, np.array(holders, np.int64)

    @cached_property
    def prepared(self) -> Prepared:
        if self._copies is None:
            return prepare(self.scores)
        rows, is_brief = np.arange(self.scores.size), self.scores.is_brief
        is_brief = np.zeros(len(rows), bool) if is_brief is None else is_brief & ~np.isin(rows, self._copies)
        return prepare(self.scores, self._copies, is_brief | np.isin(rows, self._holders))

    @cached_property
    def _by_scores(self) -> Beliefs:
        beliefs = beliefs_about(self.prepared, self.scores.size)
        return combined(beliefs, self._also) if self._also else beliefs

    @cached_property
    def beliefs(self) -> Beliefs:
        beliefs = self._by_scores if self.scores.is_brief is None else with_brief_songs(self._by_scores, self.scores)
        beliefs = beliefs if self._clues is None else with_clues(beliefs, self._clues, self.scores)
        if len(self._holders):
            links = beliefs.links
            links.probabilities[
                np.isin(owners(links.starts), self._holders) | np.isin(links.matches, self._holders)
            ] = 0
        return beliefs

    @property
    def links(self) -> Links:
        """The probabilities, in which copies have those of their recording."""
        return settled(self.beliefs.links, Known(self.beliefs.copies))

    def inferred(self, *, min_probability: float | None = None) -> Grouping:
        """The sets by the scores alone, in which copies are still apart."""
        if min_probability is not None and not 0 < min_probability <= 1:
            raise OptionError(f"min_probability must be above 0 and at most 1, not {min_probability}")
        beliefs, links, seen = self.beliefs, self.beliefs.links, self.prepared.scores
        order = seen if seen.complete and seen.size == self.scores.size else None
        threshold, leniency = (self._threshold(), _LENIENCY) if min_probability is None else (min_probability, 0.0)
        labels = link_sets(links, beliefs.saturation, Known(), threshold, leniency)
        return Grouping(
            labels, links, order=order, parameters={"min_probability": min_probability}, copies=beliefs.copies
        )

    def group(self, *, min_probability: float | None = None) -> Grouping:
        grouping = self.inferred(min_probability=min_probability)
        return constrained(grouping, Known(grouping.copies), self.scores)

    def grid(self, steps: int) -> list[Parameters]:
        return [{}, *({"min_probability": twentieth / 20} for twentieth in range(2, 20))]

    def _threshold(self) -> float:
        """The probability at which two songs join. A false set costs most where lone songs are the rule."""
        links = self._by_scores.links
        firsts = links.starts[:-1][np.diff(links.starts) > 0]
        best = np.maximum.reduceat(links.probabilities, firsts) if len(firsts) else np.zeros(1)
        least = np.interp(len(best), *_THRESHOLD_BY_SONGS) if self.prepared.best_odds is None else 0
        return round(float(max(least, np.interp((best >= 0.5).mean(), *_THRESHOLD_BY_COVERED_SHARE))), 3)
