import json

import mutagen
import numpy as np
import polars as pl
import pytest

import coversets
from coversets.library import cascade
from coversets.library.clues import clues_of
from coversets.matching.scorers import SCORERS
from coversets.report.page import read_page
from tests.conftest import made_up_chroma, record, run_cli

WORKS = ["0c4c5e0a-1111-4111-8111-111111111111", "7d1f0b2e-2222-4222-8222-222222222222"]


def are_namesakes(first, second):
    songs = pl.DataFrame({"id": [f"a/{first}.mp3", f"b/{second}.flac"]})
    return len(clues_of(songs, None, has_tags=True, are_files=True).namesakes) == 1


@pytest.mark.parametrize(
    "name",
    [
        "03 Harbour Lights", "1-03. Harbour Lights", "harbour_lights", "HarbourLights", "Reed Trio - Harbour Lights",
        "Reed Trio - Harbour Lights (Official Video)", "Harbour Lights (Live)", "Harbour Lights - 2009 Remaster",
        "Harbour Lights feat. Organ Band", "Harbour Lights - Live at the Pier", "Harbor Lights", "HARBOUR LÍGHTS!",
        "reed_trio+First_Album+03-Harbour_Lights", "Harbour Lights - Reed Trio", "Reed Trio Harbour Lights [x8Zq]",
    ],
)  # fmt: skip
def test_a_title_is_found_as_people_write_it(name):
    assert are_namesakes("Harbour Lights", name)


@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [
        ("Северная дорога", "01 - Люди - СЕВЕРНАЯ ДОРОГА (live)", True), ("港の灯", "楽団「港の灯」", True),
        ("Track 01", "Track 01", False), ("Intro", "01 Intro", False), ("007", "007", False),
        ("Reed Trio - Amber", "Reed Trio - Dust", False), ("Reed Trio - Track 1", "Reed Trio - Track 2", False),
        ("Slow Tide (Part 1)", "Slow Tide (Pt. II)", False), ("Nocturne No. 12", "Nocturne No. 13", False),
    ],
)  # fmt: skip
def test_which_names_say_something(first, second, verdict):
    assert are_namesakes(first, second) == verdict


def weak_covers(seed):
    """Distances of 60 pairs that are only among the nearest few per cent, and of 180 lone songs."""
    random, works = np.random.default_rng(seed), np.r_[np.repeat(np.arange(60), 2), 60 + np.arange(180)]
    distances = np.triu(8 + random.normal(size=(300, 300)) - 2.8 * (works[:, None] == works), 1)
    return (distances + distances.T).clip(min=0), works


def joined(result, first):
    return int((result.labels[first] == result.labels[first + 1]).sum())


def titled(numbers):
    letters = np.random.default_rng(0).choice(list("bdfghklmnprstuaeio"), (300, 12))
    return pl.DataFrame({"id": range(300), "title": ["".join(letters[number]) for number in numbers]})


@pytest.mark.parametrize("seed", range(3))
def test_the_library_teaches_how_much_a_title_says(seed):
    (distances, works), covers, lone = weak_covers(seed), np.arange(0, 120, 2), np.arange(120, 300, 2)
    songs = titled(np.r_[works[:160] - (works[:160] >= 60) * (np.arange(160) % 2), works[160:]])
    assert joined(coversets.find(distances, kind="distance", ids=songs), covers) < 25
    mixed = coversets.find(distances, kind="distance", ids=songs, tags=True)
    assert joined(mixed, covers) >= 48 and joined(mixed, lone[:20]) <= 3
    namesakes = titled(np.r_[np.arange(120), 120 + np.arange(180) // 2])
    assert joined(coversets.find(distances, kind="distance", ids=namesakes, tags=True), lone) <= 2


def test_tags_are_declared_explained_and_reviewed_first(tmp_path):
    distances, works = weak_covers(0)
    songs = titled(np.r_[works[:-1], works[-2]])
    distances[-1, -2] = distances[-2, -1] = 10
    np.save(tmp_path / "d.npy", distances)
    songs.write_csv(tmp_path / "ids.csv")
    arguments = "find", tmp_path / "d.npy", "--ids", tmp_path / "ids.csv", "-o", tmp_path / "out"
    assert "Titles" not in run_cli(*arguments).out and not coversets.evaluate(tmp_path / "out", works)["used_tags"]
    assert "Titles and tags were used" in run_cli(*arguments, "--tags").out
    assert (
        json.loads((tmp_path / "out/run.json").read_text())["tags"]
        and coversets.evaluate(tmp_path / "out", works)["used_tags"]
    )
    why = coversets.explain(0, 1, tmp_path / "out")
    assert {piece.name: piece.detail for piece in why.evidence}["title"] == f'both have the title "{songs["title"][0]}"'
    assert 1 / (1 + np.exp(-sum(piece.weight for piece in why.evidence))) == pytest.approx(why.probability, abs=0.01)
    review = read_page(tmp_path / "out/report.html")["review"]
    marks = [pair["namesakes"] for pair in review]
    assert marks == sorted(marks, reverse=True)
    assert ["298", "299"] in [[song["id"] for song in pair["songs"]] for pair in review if pair["namesakes"]]
    assert run_cli(*arguments, "--tags", "--method", "upgma").status == 2


def test_a_title_gets_past_the_shortlist_and_leaves_no_trace(tmp_path, monkeypatch):
    monkeypatch.setattr(SCORERS["auto"], "all_pairs_up_to", 10)
    monkeypatch.setattr(cascade, "SHORT_LIST", 4)
    chromas = made_up_chroma(60)[0]
    plain = coversets.find(chromas, kind="chroma", output=tmp_path).ranking(60)
    far = next(name for name in chromas if name != "0" and plain.filter(query="0", match=name).is_empty())
    songs = pl.DataFrame({"id": ["0", far], "title": "Harbour Lights"})
    named = coversets.find(chromas, kind="chroma", ids=songs, tags=True, output=tmp_path).ranking(60)
    assert named.filter(query="0", match=far)["distance"].count() == 1
    assert coversets.find(chromas, kind="chroma", output=tmp_path).ranking(60).equals(plain)


def test_work_ids_codes_movements_and_medleys(tmp_path):
    files = {
        "a.flac": (1, {"MUSICBRAINZ_WORKID": WORKS[0]}),
        "b.flac": (2, {"MUSICBRAINZ_WORKID": WORKS[0]}),
        "c.flac": (3, {"MUSICBRAINZ_WORKID": "w2", "title": "Suite: I. Dawn"}),
        "d.flac": (4, {"MUSICBRAINZ_WORKID": "w2", "title": "Suite: II. Dusk"}),
        "e.flac": (5, {"MUSICBRAINZ_WORKID": "w3", "ISRC": "GB-AAA-99-00001"}),
        "f.flac": (5, {"MUSICBRAINZ_WORKID": "w4"}),
        "g.flac": (6, {"ISRC": "GBAAA9900001"}),
        "h.mp3": (7, {}),
    }
    for version, (name, (piece, tags)) in enumerate(files.items()):
        record(tmp_path / name, piece, version, **tags)
    medley = mutagen.File(tmp_path / "h.mp3")
    medley.tags.add(mutagen.id3.TXXX(encoding=3, desc="MusicBrainz Work Id", text=WORKS))
    medley.save()
    sets = {tuple(each.members): each.flag for each in coversets.find(tmp_path).sets}
    assert sets == {("a.flac", "b.flac"): None, ("e.flac", "f.flac"): "different work ids"}
    assert [each.members for each in coversets.find(tmp_path, tags=False).sets] == [["e.flac", "f.flac"]]


def test_an_isrc_marks_one_recording_and_a_composer_is_evidence(tmp_path):
    distances, works = weak_covers(1)
    songs = titled(works).with_columns(
        isrc=pl.when(pl.col("id") >= 298).then(pl.lit("GBAAA9900001")),
        composer=pl.Series(["A. Reed & B. Organ", "Reed, Ann", "Ann Reed", "C. Brass"]).extend_constant(None, 296),
    )
    assert (
        coversets.find(distances, kind="distance", ids=songs, tags=True, output=tmp_path).songs["duplicate_of"][299]
        == "298"
    )
    weights = [
        {each.name: each.weight for each in coversets.explain(a, a + 1, tmp_path).evidence}["composer"] for a in (0, 2)
    ]
    assert weights[0] > 0 > weights[1]
