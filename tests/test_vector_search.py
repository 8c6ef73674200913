"""`search` in a library of embeddings."""

import numpy as np
import polars as pl
import pytest

import coversets
from coversets.linking.rounds import Rounds
from tests.test_oddities import songs


@pytest.fixture(scope="module", params=["plain", "with copies", "by another method"])
def searched(request, tmp_path_factory):
    """A library, all the vectors, and the count that it holds. The rest are the queries."""
    vectors, works = songs(0, sets=150, lone=400)
    folder, held = tmp_path_factory.mktemp("library"), len(works) - 80
    rows = np.r_[:held, [0] * 30 * (request.param == "with copies")].astype(int)
    coversets.find(vectors[rows], output=folder, method="upgma" if "another" in request.param else "auto", report=False)
    with coversets.Library(folder) as library:
        yield library, vectors, held


def test_a_query_gets_what_a_run_with_it_would_give(searched):
    library, vectors, held = searched
    found = library.search(vectors[held:], top=5).with_columns(pl.col("query") + held).filter(pl.col("match") < held)
    whole = coversets.find(vectors).ranking(50).select("query", "match", expected="probability")
    both = found.join(whole, ["query", "match"]).filter(pl.max_horizontal("probability", "expected") > 0.1)
    assert len(both) > 80 and (both["probability"] - both["expected"]).abs().mean() < 0.06


def test_the_batch_does_not_matter(searched):
    library, vectors, held = searched
    together = library.search(vectors[held:]).filter(pl.col("query") < 10).drop("query")
    assert together.equals(pl.concat(library.search(query).drop("query") for query in vectors[held : held + 10]))


def test_a_song_of_the_library_finds_itself_and_its_set(searched):
    library, vectors, _ = searched
    for members in [cover_set.members for cover_set in library.result().sets if cover_set.kind == "covers"][1:4]:
        found = library.search(vectors[members[0]], top=50)
        assert found.filter(match=members[0])["probability"].item() == 1
        assert len(set(found.filter("same_song")["match"]) & set(members)) > 1


def test_the_model_is_not_run_again(tmp_path, monkeypatch):
    vectors, _ = songs(0)
    coversets.find(vectors[1:], output=tmp_path, report=False)
    monkeypatch.delattr(Rounds, "advance")
    assert len(coversets.search(vectors[0], tmp_path, top=3)) == 3
