import json
import shutil

import mediafile
import pytest

import coversets
from coversets.core.tracks import as_track
from coversets.library import ingest, ingest_task
from tests.conftest import set_ids
from tests.made_up_files import chain, cut, encode, tune


def older_reader(track, *settings):
    """Hears what is in the folder `misread`, where that has the file's name, and knows no tags."""
    path = as_track(track).path
    heard = path.parent.with_name("misread") / path.name
    record, packed = ingest_task.ingested(
        track, lambda: ingest_task.analyse(as_track(heard if heard.exists() else track), *settings)
    )
    return record._replace(tags=record.tags and json.dumps({"seconds": record.tag_values()["seconds"]})), packed


@pytest.fixture
def decoded(monkeypatch):
    names, ingest_items = [], ingest.ingest_items

    def noting(items, *rest):
        names[:] = [as_track(item).path.name for item in items]
        return ingest_items(items, *rest)

    monkeypatch.setattr(ingest, "ingest_items", noting)
    return names


def test_a_library_is_brought_up_to_date_and_keeps_its_sets(tmp_path, monkeypatch, decoded, caplog):
    folder, misread, out = (tmp_path / name for name in ("music", "misread", "out"))
    sounds = [tune(piece, piece) for piece in range(8)]
    encode(folder / "plain.flac", [sounds[0], sounds[0]], codec="flac", tags={"ORIGYEAR": "1969"})
    encode(folder / "inverted.flac", [sounds[1] + sounds[2] / 5, sounds[2] / 5 - sounds[1]], codec="flac")
    encode(misread / "inverted.flac", sounds[2], codec="flac")
    encode(folder / "silent.flac", [sounds[3], -sounds[3]], codec="flac")
    encode(misread / "silent.flac", 0 * sounds[3], codec="flac")
    encode(folder / "streams.mka", sounds[4], sounds[5], codec="flac", default=1)
    shutil.copy(encode(folder / "first stream.flac", sounds[4], codec="flac"), misread / "streams.mka")
    halves = sounds[6].reshape(2, -1)
    chain(folder / "chain.ogg", (halves[0], "flac", 16_000), (halves[1], "flac", 44_100))
    chain(misread / "chain.ogg", (halves[0], "flac", 16_000))
    cut(encode(folder / "cut.flac", sounds[7], codec="flac"))
    known = [
        ("inverted.flac", "plain.flac", 1),
        ("chain.ogg", "streams.mka", 1),
        ("first stream.flac", "streams.mka", 0),
    ]
    with monkeypatch.context() as older:
        older.setattr(ingest, "ingest_audio", older_reader)
        older.setattr(ingest, "READER", 1)
        before = coversets.find(folder, output=out, known=known)
    assert before.skipped == [("silent.flac", "silent")]

    caplog.clear()
    after = coversets.find(folder, output=out)
    assert decoded == ["chain.ogg", "cut.flac", "inverted.flac", "silent.flac", "streams.mka"]
    assert set_ids(after) == set_ids(before) and "cut.flac: decodes only in part" in caplog.text
    fresh = coversets.find(folder, known=known)
    assert after.songs.drop("set").equals(fresh.songs.drop("set")) and after.ranking().equals(fresh.ranking())

    file = mediafile.MediaFile(folder / "inverted.flac")
    file.title = "Retagged"
    file.save()
    assert set_ids(coversets.find(folder, output=out)) == set_ids(before) and decoded == ["inverted.flac"]
