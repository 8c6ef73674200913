"""Values that libraries store must not change under one version.

After raising a version, `python -m tests.test_drift` records its values. It never replaces those of an unchanged one.
"""

import json
import tempfile
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

import coversets
from coversets.audio.analysis import Limits, analyse
from coversets.core.features import BEATS, CHROMA, VIEWS
from coversets.core.tracks import Track
from coversets.linking import network
from coversets.matching import shortlist
from coversets.matching.scorers import SCORERS
from tests.conftest import made_up_chroma, planted, record

REFERENCES = Path(__file__).with_name("references.json")


def recordings(folder):
    return [record(folder / f"{version}.wav", piece, version) for version, piece in enumerate((7, 7, 8, 9))]


def scorer_distances(scorer, files):
    songs = [scorer.song(analyse(Track(file), scorer.feature, Limits(40)).features) for file in files]
    return [scorer.distance(*pair) for pair in combinations(songs, 2)]


def feature_means(feature, files):
    return np.concatenate([frames.mean(axis=0) for frames in analyse(Track(files[0]), feature, Limits(40)).features])


def shortlist_means(files):
    sketch, *halves = shortlist.sketch_of(analyse(Track(files[0]), VIEWS, Limits(40)).features[0])
    return np.r_[sketch.mean(axis=0), np.concatenate(halves)[::40]]


def best_probabilities(source, **options):
    ranking = coversets.find(source, **options).ranking(3)
    return np.sort(ranking["probability"].to_numpy())[:: len(ranking) // 40]


def link_probabilities():
    distances, works = planted(sigma=0.3)
    random = np.random.default_rng(0)
    vectors = random.normal(size=(len(works), 32))[works] + 0.8 * random.normal(size=(len(works), 32))
    large = planted(sets=200, lone=500, sigma=0.25)[0]
    chromas = made_up_chroma(18, frames=80)[0]
    found = [best_probabilities(source) for source in (distances, vectors, large)]
    return np.concatenate([*found, best_probabilities(chromas, kind="chroma", frame_rate=2.15)])


MEASURES = {
    **{feature.key: lambda files, feature=feature: feature_means(feature, files) for feature in (VIEWS, CHROMA, BEATS)},
    **{
        f"{name} {scorer.version} on {scorer.feature.key}": (
            lambda files, scorer=scorer: scorer_distances(scorer, files)
        )
        for name, scorer in SCORERS.items()
    },
    f"sketch {shortlist.VERSION} of {VIEWS.key}": shortlist_means,
    f"link model {network.VERSION}": lambda files: link_probabilities(),
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return recordings(tmp_path_factory.mktemp("references"))


@pytest.mark.parametrize("name", MEASURES)
def test_values_are_those_of_their_version(name, files):
    stored = json.loads(REFERENCES.read_text())
    np.testing.assert_allclose(MEASURES[name](files), stored[name], rtol=2e-3, atol=1e-3)


if __name__ == "__main__":
    before = json.loads(REFERENCES.read_text()) if REFERENCES.exists() else {}
    with tempfile.TemporaryDirectory() as scratch:
        made = recordings(Path(scratch))
        values = {
            name: before.get(name) or np.asarray(measure(made), float).round(5).tolist()
            for name, measure in MEASURES.items()
        }
    REFERENCES.write_text("{\n" + ",\n".join(f'"{name}": {each}' for name, each in values.items()) + "\n}\n")
