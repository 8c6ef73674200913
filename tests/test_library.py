import itertools
import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace

import av
import numpy as np
import polars as pl
import psutil
import pytest

import coversets
from coversets.evaluation.sets import set_measures
from coversets.library import cascade, ingest
from coversets.library.database import sole_writer
from coversets.library.feature_cache import PairBatch
from coversets.matching.scorers import Fusion, Qmax
from coversets.neighbours import embeddings
from coversets.runtime import tasks
from tests.conftest import PASSING_NOTES, made_up_chroma, partition, record, run_cli, work_of

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


@pytest.fixture
def work(monkeypatch):
    """What each run decodes and compares."""
    done, in_processes, scored = {"files": 0, "pairs": 0}, tasks.in_processes, PairBatch.scored

    def decoding(task, items, *shared, **options):
        done["files"] += len(items)
        return in_processes(task, items, *shared, **options)

    def comparing(batch):
        compared.append(len(batch.others))
        return scored(batch)

    def since_last_time():
        counts, done["files"] = (done["files"], sum(compared)), 0
        compared.clear()
        return counts

    compared = []
    monkeypatch.setattr(tasks, "in_processes", decoding)
    monkeypatch.setattr(PairBatch, "scored", comparing)
    return since_last_time


def outputs(folder):
    return [(folder / name).read_bytes() for name in ("sets.csv", "ranking.csv")]


def retag(path):
    with av.open(path) as source, av.open(new := path.with_name(f"new{path.suffix}"), "w") as target:
        target.metadata["title"] = "Retagged"
        stream = target.add_stream_from_template(source.streams.audio[0])
        for packet in source.demux():
            if packet.dts is not None:
                packet.stream = stream
                target.mux(packet)
    new.replace(path)


def test_each_run_does_only_the_new_work(tmp_path, music, work):
    folder, out = shutil.copytree(music, tmp_path / "music"), tmp_path / "out"
    (folder / "bad.mp3").write_text("not music")
    first = coversets.find(folder, output=out)
    before = outputs(out)
    assert work() == (15, 14 * 13 / 2)
    coversets.find(folder, output=out)
    assert (work(), outputs(out)) == ((0, 0), before)

    (folder / "artist 1").rename(folder / "a moved")
    retag(folder / "artist 0/work0 [live].flac")
    assert "Retagged" in coversets.find(folder, output=out).songs["title"]
    assert work() == (1, 0)

    record(folder / "artist 0/work3 [live].flac", 104, 77)  # Now a version of work 4, in a set that is new.
    for version in range(2):
        record(folder / f"work2 new {version}.wav", 102, 80 + version)
    (folder / "artist 2/work1 [live].flac").unlink()
    grown = coversets.find(folder, output=out)
    assert work() == (3, 12 + 13 + 14)
    assert grown.ranking().equals(coversets.find(folder).ranking())
    old_ids, new_ids = (
        {work_of(cover_set.members[0]): cover_set.id for cover_set in result.sets} for result in (first, grown)
    )
    assert new_ids == old_ids | {"3": 4}


def test_missing_music_is_an_error_and_costs_nothing(tmp_path, music, work):
    folders = [shutil.copytree(music / f"artist {version}", tmp_path / str(version)) for version in (1, 2)]
    coversets.find(folders, output=tmp_path / "out")
    before = outputs(tmp_path / "out")
    folders[1].rename(tmp_path / "away")
    for message in ("no such file", "is it mounted"):
        with pytest.raises(coversets.InputError, match=message):
            coversets.find(folders, output=tmp_path / "out")
        folders[1].mkdir(exist_ok=True)
    assert outputs(tmp_path / "out") == before


def test_known_pairs_outlive_renames_and_recomputation(tmp_path, music, work, monkeypatch):
    folder, out = shutil.copytree(music / "artist 0", tmp_path / "music"), tmp_path / "out"
    coversets.find(folder, output=out, known=[("work3 [live].flac", "work6 [live].flac", 1)])
    (folder / "work3 [live].flac").rename(folder / "renamed.flac")
    assert coversets.find(folder, output=out, exclude="renamed*").sets == []
    work()
    monkeypatch.setattr(Fusion, "feature", replace(Fusion.feature, version=99))
    assert coversets.find(folder, output=out).sets[0].members == ["renamed.flac", "work6 [live].flac"]
    assert work() == (8, 28)
    assert coversets.find(folder, output=out, known=[("renamed.flac", "work6 [live].flac", None)]).sets == []


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        ("newer", "upgrade coversets"),
        ("cut", "damaged"),
        ("emptied", "damaged"),
        ("overwritten", "damaged"),
        ("foreign", "not a coversets library"),
    ],
)
def test_a_newer_or_damaged_store_is_refused_and_left_alone(tmp_path, harm, message):
    chromas = made_up_chroma(6)[0]
    coversets.find(chromas, kind="chroma", output=tmp_path)
    data = (path := tmp_path / "library.sqlite").read_bytes()
    harmed = {"cut": data[: len(data) // 2], "emptied": b"", "overwritten": data[:8192] + b"x" * 20_000 + data[28_192:]}
    if harm in harmed:
        path.write_bytes(harmed[harm])
    else:
        with closing(sqlite3.connect(path)) as connection:
            connection.execute("PRAGMA user_version = 3" if harm == "newer" else "PRAGMA application_id = 5")
    before = path.read_bytes()
    with pytest.raises(coversets.DamagedLibraryError if message == "damaged" else coversets.InputError, match=message):
        coversets.find(chromas, kind="chroma", output=tmp_path)
    assert path.read_bytes() == before


def test_a_lower_limit_on_length_holds_for_known_files(tmp_path, music):
    lengths = {
        name: len(coversets.chroma(music / name)) / 2.153 / 60 for name in coversets.find(music, output=tmp_path).ids
    }
    limit = float(np.mean(sorted(lengths.values())[6:8]))
    skipped = dict(coversets.find(music, max_minutes=limit, output=tmp_path).skipped)
    assert set(skipped) == {name for name, minutes in lengths.items() if minutes > limit} and len(skipped) == 7
    assert not coversets.find(music, output=tmp_path).skipped


@pytest.mark.parametrize("changes", [1, 9])
def test_a_file_that_changes_while_it_is_read_is_not_remembered_wrongly(tmp_path, monkeypatch, changes):
    chromas, analyse, left = made_up_chroma(12)[0], ingest.analyse_chroma, [changes]
    (folder := tmp_path / "music").mkdir()
    np.save(folder / "a.npy", chromas["0"])
    np.save(folder / "b.npy", chromas["9"][:111])

    def changing(frames, *rest):
        if len(frames) < 200 and left[0]:
            left[0] -= 1
            np.save(folder / "b.npy", chromas["1"] if changes == 1 else frames[:-1])
        return analyse(frames, *rest)

    monkeypatch.setattr(ingest, "analyse_chroma", changing)
    result = coversets.find(folder, output=tmp_path / "out")
    assert (len(result.sets), result.skipped) == (
        (1, []) if changes == 1 else (0, [("b.npy", "changed while it was read")])
    )
    left[0] = 0
    assert not coversets.find(folder, output=tmp_path / "out").skipped


def test_an_interrupted_change_of_scorer_leaves_the_search_whole(tmp_path, monkeypatch):
    chromas, ingest_chroma, count = made_up_chroma(12)[0], ingest.ingest_chroma, itertools.count()
    coversets.find(chromas, kind="chroma", output=tmp_path)
    before = coversets.search(chromas["0"], tmp_path, top=12)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(
            ingest, "ingest_chroma", lambda *arguments: ingest_chroma(*arguments) if next(count) < 3 else 1 / 0
        )
        coversets.find(chromas, kind="chroma", scorer="qmax", output=tmp_path)
    assert coversets.search(chromas["0"], tmp_path, top=12).equals(before) and len(before) == 12


def test_songs_that_the_cascade_saw_in_separate_runs_meet(tmp_path, monkeypatch, work):
    monkeypatch.setattr(Qmax, "all_pairs_up_to", 50)
    monkeypatch.setattr(cascade, "SHORT_LIST", 12)
    chromas, works = made_up_chroma(240)
    options = {"kind": "chroma", "scorer": "qmax", "output": tmp_path}
    for start in range(3):  # Each has one version of every work.
        assert not coversets.find(dict(list(chromas.items())[start::3]), **options).sets
    assert partition(coversets.find(chromas, **options).labels) == partition(works)
    work()
    coversets.find(chromas, **options)
    assert work() == (0, 0)


def command(*arguments, **options):
    arguments = [sys.executable, "-m", "coversets", *map(str, arguments)]
    return subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


@pytest.fixture(scope="module")
def slow_job(tmp_path_factory):
    """A folder that takes a few seconds, and its unbroken result."""
    folder, out = tmp_path_factory.mktemp("chroma"), tmp_path_factory.mktemp("unbroken")
    for name, chroma in made_up_chroma(60, frames=900)[0].items():
        np.save(folder / name, chroma)
    coversets.find(folder, output=out)
    return folder, outputs(out)


def stored_scores(folder):
    try:
        with closing(sqlite3.connect(f"{(folder / 'library.sqlite').as_uri()}?mode=rw", uri=True)) as connection:
            return connection.execute("SELECT count(*) FROM scores").fetchone()[0]
    except sqlite3.OperationalError:
        return 0


@posix_only
@pytest.mark.parametrize("stop", ["SIGKILL", "SIGINT"])
def test_a_run_can_be_searched_is_the_sole_writer_and_resumes(tmp_path, slow_job, work, stop):
    folder, unbroken = slow_job
    process = command("find", folder, "-o", tmp_path, "--jobs", 1)
    while not stored_scores(tmp_path) and process.poll() is None:
        time.sleep(0.05)
    assert "another run is writing here" in run_cli("find", folder, "-o", tmp_path).err
    if stop == "SIGKILL":
        assert coversets.search(folder / "0.npy", tmp_path, top=1)["match"].item() == "0.npy"
    process.send_signal(getattr(signal, stop))
    assert "Traceback" not in process.communicate()[1] and process.returncode != 0
    coversets.find(folder, output=tmp_path)
    assert outputs(tmp_path) == unbroken and work()[1] < 60 * 59 / 2


@posix_only
def test_a_full_disk_is_one_line_and_the_next_run_carries_on(tmp_path, slow_job):
    import resource

    folder, unbroken = slow_job
    process = command(
        "find", folder, "-o", tmp_path, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (800_000, 800_000))
    )
    error = PASSING_NOTES.sub("", process.communicate()[1])
    assert process.returncode == 1 and error.startswith("Error:") and error.count("\n") == 1
    coversets.find(folder, output=tmp_path)
    assert outputs(tmp_path) == unbroken


def treacherous_decoder(path, *settings):
    from coversets.library.ingest_task import ingest_audio

    if "work4" in path.name:
        os.abort()
    if "work6" in path.name:
        time.sleep(600)
    return ingest_audio(path, *settings)


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_decoder_that_crashes_or_hangs_costs_one_file(music, monkeypatch, jobs):
    monkeypatch.setattr(ingest, "ingest_audio", treacherous_decoder)
    monkeypatch.setattr(ingest, "PATIENCE_SECONDS", 8)
    result = coversets.find(music, jobs=jobs)
    assert [(work_of(name), reason) for name, reason in result.skipped] == [
        ("4", "the decoder crashed"),
        ("6", "the decoder hung"),
    ]
    assert len(result.sets) == 3 and not [
        child for child in psutil.Process().children() if "popen_loky" in " ".join(child.cmdline())
    ]


def test_a_script_needs_no_main_guard(tmp_path, music):
    (script := tmp_path / "script.py").write_text(
        "import multiprocessing, sys, coversets\n"
        "multiprocessing.set_start_method('spawn')\n"
        "print(coversets.find(sys.argv[1]))"
    )
    run = subprocess.run([sys.executable, script, music], capture_output=True, text=True, check=True)
    assert (run.stdout, run.stderr) == ("<Result: 14 songs, 3 sets>\n", "")


def test_search_names_the_set_or_says_that_there_is_none(tmp_path, music):
    result = coversets.find(music)
    result.save(library := tmp_path / "out")
    cover, stranger = record(tmp_path / "cover.mp3", 101, 90), record(tmp_path / "stranger.mp3", 555, 99)
    with sole_writer(library):
        found = json.loads(run_cli("search", cover, stranger, "--in", library, "--json").out)
    versions = [(row["query"], work_of(row["match"]), row["set"]) for row in found if row["same_song"]]
    assert versions == [("cover.mp3", "1", result.songs.filter(title="Song 1")["set"][0])] * 3 and len(found) == 20
    assert "is not a version of any song" in run_cli("search", stranger, "--in", library).out
    assert "has no library" in run_cli("search", stranger, "--in", tmp_path).err


@pytest.mark.parametrize("scorer", [Qmax, Fusion])
def test_the_cascade_finds_the_sets_with_few_pairs_and_grows(tmp_path, work, monkeypatch, scorer):
    monkeypatch.setattr(scorer, "all_pairs_up_to", 50)
    monkeypatch.setattr(cascade, "LONG_LIST", 60)
    monkeypatch.setattr(cascade, "SHORT_LIST", 12)
    chromas, works = made_up_chroma(200)
    options = {"kind": "chroma", "scorer": scorer.name, "output": tmp_path}
    first = coversets.find(dict(list(chromas.items())[4:]), **options)
    assert "cascade" in first.collection.description and work()[1] < 196 * 15
    grown = coversets.find(chromas, **options)
    assert work()[1] < 80 and set_measures(grown.labels, works)["f"] > 0.98
    coversets.find(chromas, **options)
    assert work()[1] == 0
    assert coversets.search(chromas["1"], tmp_path, top=3)["match"].sort().to_list() == ["0", "1", "2"]
    if scorer is Qmax:
        assert "all pairs" in coversets.find(chromas, exhaustive=True, **options).collection.description


@pytest.mark.parametrize("whole_rows", [20_000, 100])
def test_a_library_of_embeddings_is_searched_and_grows(tmp_path, monkeypatch, whole_rows):
    monkeypatch.setattr(embeddings, "WHOLE_ROWS_UP_TO", whole_rows)
    random = np.random.default_rng(0)
    centres, works = random.normal(size=(1500, 48)), np.r_[np.repeat(np.arange(100), 3), 100:1000, 100:120]
    vectors = centres[works] + 0.3 * random.normal(size=(len(works), 48))
    first = coversets.find(vectors[:-20], output=tmp_path)
    found = coversets.search(centres[500:1500] + 0.3 * random.normal(size=(1000, 48)), tmp_path, top=1)
    assert (found["match"].to_numpy()[:500] == np.arange(700, 1200)).all()
    assert found["same_song"][:500].mean() > 0.95 and found["same_song"][500:].mean() < 0.01

    made, make = [], embeddings.EmbeddingScores.of
    monkeypatch.setattr(embeddings.EmbeddingScores, "of", lambda *arguments: made.append(1) or make(*arguments))
    grown = coversets.find(vectors[::-1], output=tmp_path)
    assert partition(grown.labels[::-1]) == partition(works)
    assert bool(made) == (len(works) <= whole_rows)  # Only a large library keeps its lists.
    assert grown.songs["set"].reverse()[:300].equals(first.songs["set"][:300])
    with pytest.raises(coversets.InputError, match="47 values each"):
        coversets.search(np.ones((2, 47)), tmp_path)
    assert pl.read_csv(tmp_path / "sets.csv").height == len(works)
