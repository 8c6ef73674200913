import os
import subprocess
import sys

import mutagen
import pytest

from tests.conftest import documented, record


@pytest.fixture
def beet(tmp_path):
    tracks = {
        "hit": (1, "1970", []),
        "cover": (1, "1999", []),
        "lone": (2, "", []),
        "free": (3, "", ["w1"]),
        "jazz": (4, "", ["w1"]),
        "medley": (5, "", ["w1", "w2"]),
    }
    for version, (title, (piece, date, works)) in enumerate(tracks.items()):
        file = mutagen.File(
            record(tmp_path / f"music/{title}.flac", piece, version, title=title, artist=f"The {title}s", date=date)
        )
        file["MUSICBRAINZ_WORKID"] = works
        file.save()
    (tmp_path / "config.yaml").write_text("plugins: [coversets]\nimport: {copy: no, write: no}\nlibrary: library.db\n")

    def run(*arguments):
        environment = os.environ | {"BEETSDIR": str(tmp_path)}
        done = subprocess.run(
            [sys.executable, "-m", "beets", *arguments], env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    run("import", "-A", "-s", str(tmp_path / "music"))
    run("modify", "-y", "-M", "-W", "title:medley", "mb_workid=w1")  # As beets leaves a track with several works.
    return run


def test_the_plugin_with_the_real_beets(beet, tmp_path):
    def files():
        return {path: path.read_bytes() for path in (tmp_path / "music").iterdir()}

    before = files()
    assert "set 1" in beet("coversets", "--pretend") and beet("ls", "coverset:1..") == ""
    beet("coversets")
    listed = beet("ls", "-f", "$title $coverset", "coverset_confidence:0.9..", "title+")
    assert listed.splitlines() == ["cover 1", "free 2", "hit 1", "jazz 2"]
    assert beet("ls", "-f", "$title", "coverset_original:The hits", "title+").split() == ["cover", "hit"]
    examples = [line.replace(":12", ":1").replace("Beatles", "hits") for line in documented("music.md", "beet ls")]
    assert [len(beet(*line.split()[1:]).splitlines()) for line in examples] == [2, 2]
    assert files() == before and (tmp_path / "coversets/library.sqlite").exists()

    beet("modify", "-y", "-M", "-W", "title:jazz", "mb_workid=w9")
    beet("coversets", "--write", "^title:lone")
    assert beet("ls", "-f", "$title", "coverset:1..", "title+").split() == ["cover", "hit"]
    assert mutagen.File(tmp_path / "music/cover.flac")["COVERSET_ORIGINAL"] == ["The hits"]
    assert beet("coversets", "title:cover").count("\n") == 1 and beet("ls", "-f", "$coverset", "title:cover") == "1\n"
    beet("modify", "-y", "-M", "-W", "title:jazz", "mb_workid=w1")
    beet("coversets", "title:jazz")
    assert beet("ls", "-f", "$title $coverset", "coverset:2..").split() == ["jazz", "2"]
    assert [path.stem for path in sorted(before) if files()[path] != before[path]] == ["cover", "hit"]
