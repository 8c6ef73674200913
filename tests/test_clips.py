"""A clip against other versions of its song."""

from functools import cache

import numpy as np
import pytest

import coversets
from coversets.audio.synthesis import RATE, Arrangement, arrange, compose, render, write_audio
from coversets.matching import clips
from tests.conftest import run_cli
from tests.test_verifier import on_one_loop


@pytest.mark.parametrize("seed", range(5))
def test_the_mean_on_a_path_is_the_best_of_all_paths(seed):
    agreement = np.random.default_rng(seed).normal(size=(7, 11)).astype(np.float32)

    @cache
    def best_to(row, column):
        if row < 0 or column < 0:
            return 0 if row == -1 else -np.inf
        skipped = agreement[max(0, row - 1), column]
        bent = max(best_to(row - 1, column - 2), best_to(row - 2, column - 1) + skipped) - 0.4
        return agreement[row, column] + max(best_to(row - 1, column - 1), bent)

    expected = max(best_to(6, column) for column in range(11)) / 7
    assert clips._mean_on_path(agreement, 0.4) == pytest.approx(expected, rel=1e-5)


def test_versions_of_one_work_are_not_each_others_rivals():
    log_odds = np.r_[np.ones(6), np.full(20, -9.0)]
    as_one_set, apart = (clips.against_rivals(log_odds, np.r_[first, 10:30], 130) for first in ([0] * 6, range(6)))
    assert (as_one_set[:6] > 4).all() and (as_one_set[6:] < 0).all() and (apart < 0).all()
    np.testing.assert_array_equal(clips.against_rivals(log_odds[:8], np.arange(8), 130), log_odds[:8])


def test_among_songs_on_one_loop_a_clip_is_a_version_only_of_its_own(tmp_path):
    (music := tmp_path / "music").mkdir()
    for seed in range(14):
        write_audio(music / f"{seed}.wav", render(on_one_loop(seed), arrange(seed)))
    coversets.find(music, output=tmp_path / "out", report=False)
    queries = [tmp_path / f"clip {seed}.wav" for seed in (3, 20, 21, 22)]
    for query, seed in zip(queries, (3, 20, 21, 22), strict=True):
        write_audio(query, render(on_one_loop(seed), arrange(50 + seed))[5 * RATE : 35 * RATE])
    found = coversets.search(queries, tmp_path / "out").filter("same_song")
    assert found["query", "match", "relation"].rows() == [("clip 3.wav", "3.wav", "version")]


def test_the_same_notes_in_the_same_key_at_another_tempo_are_no_copy(tmp_path):
    for name, tempo in (("a", 101.4), ("b", 110.1)):
        write_audio(tmp_path / f"{name}.wav", render(compose(2), Arrangement(-5, tempo, "ABCAB", int(tempo), 0.03)))
    assert coversets.compare(tmp_path / "a.wav", tmp_path / "b.wav").relation == "version"


def test_compare_names_the_excerpt_either_way_and_keeps_other_pages(tmp_path):
    write_audio(whole := tmp_path / "whole.wav", sound := render(compose(2), arrange(2)))
    write_audio(part := tmp_path / "part.wav", sound[10 * RATE : 22 * RATE])
    assert run_cli("compare", part, whole, "--report", tmp_path / "pair.html").out.startswith("Yes: A is an excerpt")
    assert run_cli("compare", whole, part, "--report", tmp_path / "pair.html").out.startswith("Yes: B is an excerpt")
    (tmp_path / "mine.html").write_text("<p>Mine")
    with pytest.raises(coversets.InputError, match="no earlier report"):
        coversets.compare(whole, part, report=tmp_path / "mine.html")
