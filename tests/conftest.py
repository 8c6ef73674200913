import contextlib
import io
import re
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import settings

from coversets.audio.synthesis import arrange, compose, render, write_audio
from coversets.cli.main import main
from coversets.experiments.generators import Setup, draw_works, noisy_distances

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
# These lines depend on the computer's speed and on what has been compiled.
PASSING_NOTES = re.compile(r"(?m)^(Compiling for .*|.*%, about .* left|.*: under way|.* will take about .*)\n")


@dataclass
class Outcome:
    status: int
    out: str
    err: str


def run_cli(*arguments):
    out, err, before, status = io.StringIO(), io.StringIO(), sys.argv, 0
    sys.argv = ["coversets", *map(str, arguments)]
    try:
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            main()
    except SystemExit as stop:
        status = stop.code or 0
    finally:
        sys.argv = before
    return Outcome(status, out.getvalue(), PASSING_NOTES.sub("", err.getvalue()))


def documented(page, start):
    """The lines of a page of the manual that start so."""
    lines = (Path(__file__).parent.parent / "docs" / page).read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line.startswith(start)]


def planted(sets=20, size=3, lone=30, sigma=0.1, seed=0):
    """Distances by the 2009 paper's noise model, and each song's work."""
    random = np.random.default_rng(seed)
    works = draw_works(Setup(sets, size, lone), random)
    return noisy_distances(works, sigma, random), works


def partition(labels, ids=None):
    groups = {}
    for name, label in enumerate(labels) if ids is None else zip(ids, labels, strict=True):
        groups.setdefault(label, set()).add(name)
    return {frozenset(group) for group in groups.values()}


def record(path, piece, arrangement, **tags):
    path.parent.mkdir(parents=True, exist_ok=True)
    write_audio(path, render(compose(piece), arrange(arrangement)), tags)
    return path


@pytest.fixture(scope="session")
def music(tmp_path_factory):
    """A folder with three pieces in three versions each, and five lone ones. A name starts with its work."""
    folder = tmp_path_factory.mktemp("music")
    suffixes = [".flac", ".MP3", ".wav"]
    for piece in range(8):
        for version in range(3 if piece < 3 else 1):
            name = f"artist {version}/work{piece} [live]{suffixes[(piece + version) % 3]}"
            record(folder / name, 100 + piece, 10 * piece + version, title=f"Song {piece}", artist=f"Artist {version}")
    return folder


def work_of(name):
    return name.split("work")[1][0]


def made_up_chroma(size, frames=300):
    """Chroma by id, and works. Half of the songs are in sets of three, in other keys and tempos."""
    random = np.random.default_rng(size)
    works = np.r_[np.repeat(np.arange(size // 6), 3), size + np.arange(size - size // 6 * 3)]
    chromas = {}
    for row, work in enumerate(works):
        tune = np.random.default_rng(work).random((frames // 4, 12)) ** 6
        played = tune[np.linspace(0, len(tune) - 1, int(frames * random.uniform(0.85, 1.15))).astype(int)]
        chromas[str(row)] = np.roll(played, random.integers(12), axis=1) + 0.3 * random.random(played.shape)
    return chromas, works


def catalogue(sets=40, lone=80, seed=0):
    """Unit vectors of clear sets of three among lone songs, in a random order, with ids and works."""
    random = np.random.default_rng(seed)
    works = random.permutation(np.r_[np.repeat(np.arange(sets), 3), sets + np.arange(lone)])
    vectors = random.normal(size=(sets + lone, 64))[works] + 0.35 * random.normal(size=(len(works), 64))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors.astype(np.float32), np.array([f"t{row:03}" for row in range(len(works))]), works


def nearest_lists(vectors, ids, queries=slice(None), depth=10):
    """The table of the `queries`' nearest among all of these songs."""
    distances = (1 - vectors @ vectors.T + 9 * np.eye(len(vectors)))[queries]
    nearest = np.argsort(distances, axis=1)[:, :depth]
    values = np.take_along_axis(distances, nearest, 1).ravel()
    return pl.DataFrame({"query": np.repeat(ids[queries], depth), "match": ids[nearest].ravel(), "distance": values})


def as_input(kind, vectors, ids):
    """The arguments of `find` for these songs as `embeddings`, a `matrix` or `lists`."""
    if kind == "lists":
        return {"source": nearest_lists(vectors, ids)}
    return {"source": vectors, "ids": ids, "kind": "embeddings"} | (
        {"source": 1 - vectors @ vectors.T, "kind": "distance"} if kind == "matrix" else {}
    )


def set_ids(result):
    return {frozenset(cover_set.members): cover_set.id for cover_set in result.sets}
