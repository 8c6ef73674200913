import igraph
import numpy as np
import polars as pl
import pytest
from scipy.stats import binomtest

import coversets
from coversets.core.scores import MatrixScores
from coversets.evaluation.originals import original_hits
from coversets.originals.centrality import network_remoteness
from coversets.originals.choice import BASES, likely_originals
from coversets.originals.copies import representatives
from tests.conftest import planted, record
from tests.made_up_files import encode, tune

TRIO = MatrixScores(np.array([[0, 1, 3], [1, 0, 1], [3, 1, 0]]))  # Song 1 is the medoid.


@pytest.mark.parametrize(
    ("tags", "chosen", "basis"),
    [
        ({"year": ["1999", "1985", "1969"]}, 2, "date"),
        ({"date": ["1969-05-01", None, "03/04/1999"]}, 0, "date"),
        ({"date": ["2011", "1985", "1990"], "original_date": ["1970", None, None]}, 0, "date"),
        ({"year": ["1969", "1969", "1999"]}, 1, "date"),
        ({"year": ["1999", None, None]}, 1, "medoid"),
        ({"date": ["0000", "9999", "1999"]}, 1, "medoid"),
        ({"date": ["1999", "2010", "2012"], "album": ["Debut", "Greatest Hits", None]}, 0, "date"),
        ({"date": ["1966", "2000", "2001"], "album": ["Debut", "Live at the Pier", None]}, 0, "date"),
        ({"year": [1969, None, None], "date": [None, "1978", "1990"], "album": [None, "Live", None]}, 0, "date"),
        ({"title": ["Dust (Karaoke)", "Dust - Live", "Dust"]}, 2, "description"),
        ({"title": ["Cover Me", "Live and Cover Me", "Cover Me"]}, 1, "medoid"),
        ({"artist": ["Ann Reed", "Organ Band", "X"], "composer": [None, "A. Reed; B. Brass", None]}, 0, "composer"),
        ({"date": ["1975", "1999", None], "compilation": ["1", None, None]}, 0, "date"),
    ],
)
def test_dates_words_and_credits_are_weighed(tags, chosen, basis):
    originals = likely_originals(np.zeros(3, int), TRIO, pl.DataFrame({"id": [0, 1, 2], **tags}))
    assert (np.flatnonzero(originals.is_original).tolist(), BASES[originals.basis[0]]) == ([chosen], basis)


def test_a_reissues_date_leaves_the_original_in_doubt():
    def chances(album):
        songs = pl.DataFrame({"id": [0, 1], "date": ["1985", "2009"], "album": [None, album]})
        return likely_originals(np.zeros(2, int), TRIO, songs)

    plain, reissue = chances("Second"), chances("Debut (Remastered)")
    assert plain.probability[0] > 0.95 > 0.75 > reissue.probability[0] and reissue.probability.sum() == pytest.approx(1)
    assert reissue.reason.to_list() == ["it has the earliest date, 1985, though a later date may be a reissue's", None]


def test_a_year_column_reaches_the_result():
    distances, works = planted()
    result = coversets.find(distances, ids=pl.DataFrame({"id": range(90), "Year": 2020 - np.arange(90)}))
    assert {(cover_set.original == cover_set.members[-1], cover_set.original_basis) for cover_set in result.sets} == {
        (True, "date")
    }
    assert (
        coversets.find(distances, ids=result.songs.select("id", "year"), original="medoid").sets[0].original_basis
        == "medoid"
    )
    labels = pl.DataFrame({"id": range(90), "work": works, "original": result.songs["is_original"]})
    assert coversets.evaluate(result, labels)["originals"][0]["hit_rate"] == 1


def test_tags_date_an_audio_set(tmp_path):
    record(tmp_path / "a.flac", 1, 1, date="1999")
    record(tmp_path / "b.mp3", 1, 2, date="1971-03-02")
    assert coversets.find(tmp_path, known=[("a.flac", "b.mp3", 1)]).sets[0].original == "b.mp3"


def test_closeness_and_betweenness_equal_igraph():
    distances = np.random.default_rng(0).random((12, 12))
    distances = (distances + distances.T) * (1 - np.eye(12))
    peer, scores = igraph.Graph.Weighted_Adjacency(distances, "undirected"), MatrixScores(distances)
    np.testing.assert_allclose(
        11 / network_remoteness(np.zeros(12, int), scores, "closeness"), peer.closeness(weights="weight"), rtol=1e-5
    )
    np.testing.assert_allclose(
        -network_remoteness(np.zeros(12, int), scores, "betweenness"), peer.spanning_tree("weight").betweenness()
    )


def test_hit_rates_and_the_binomial_test():
    labels, truth = np.r_[np.repeat(np.arange(10), 3), 10, 10], np.r_[np.tile([1, 0, 0], 10), 1, 0].astype(bool)
    chosen = np.r_[np.tile([1, 0, 0], 7), np.tile([0, 1, 0], 3), 1, 1].astype(bool)
    pairs, trios = original_hits(labels, chosen, truth)
    assert (pairs["hit_rate"], trios["hit_rate"], trios["sets"]) == (0.5, 0.7, 10)
    assert trios["p_value"] == pytest.approx(binomtest(7, 10, 1 / 3, "greater").pvalue)


@pytest.mark.parametrize(
    ("copies", "turns", "best"),
    [
        ([(35, "flac", 900), (240, "mp3", 64)], None, 1),
        ([(242, "mp3", 320), (240, "alac", 200)], None, 1),
        ([(240, "mp3", 128), (239.9, "aac", 256)], None, 1),
        ([(239.9, "mp3", 128), (240, "mp3", 128)], None, 0),
        ([(None, None, None), (240, "mp3", 128)], None, 1),
        ([(240, "flac", 900), (35, "mp3", 64)], np.array([0, 1]), 1),
    ],
)
def test_the_whole_and_best_copy_stands_for_the_rest(copies, turns, best):
    songs = pl.DataFrame([*copies, (999, "flac", 999)], ["seconds", "format", "bit_rate"], orient="row")
    turns = None if turns is None else np.r_[turns, 0]
    assert representatives(np.array([0, 0, 1]), np.zeros(3, int), songs, turns).tolist() == [best, best, 2]


def test_the_best_copy_is_shown_and_dated_by_the_earliest(tmp_path):
    sound = tune(1, seconds=60)
    encode(tmp_path / "a preview.mp3", sound[: len(sound) // 2], codec="mp3", tags={"date": "1969"})
    encode(tmp_path / "b whole.mp3", sound, codec="mp3", bit_rate=32_000)
    encode(tmp_path / "c whole.flac", sound, codec="flac", tags={"date": "2011", "album": "Greatest Hits"})
    record(tmp_path / "d cover.flac", 1, 2, date="1985")
    songs = coversets.find(tmp_path, known=[("c whole.flac", "d cover.flac", 1)]).songs
    assert songs["duplicate_of"].to_list() == ["c whole.flac", "c whole.flac", None, None]
    assert (songs["is_original"].arg_true().to_list(), set(songs["original_basis"])) == ([2], {"date"})
    assert songs.select("seconds", "format", "bit_rate").row(1) == (pytest.approx(60, abs=0.2), "mp3", 32)
