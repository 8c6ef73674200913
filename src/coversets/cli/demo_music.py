"""`demo`: a made-up collection whose truth is known."""

from pathlib import Path

import polars as pl

from coversets.audio.synthesis import arrange, compose, render, write_audio
from coversets.core.errors import InputError
from coversets.outputs.files import staged, write_csv
from coversets.runtime import tasks

_VERSIONS = {"Harbour Lights": 4, "Paper Kites": 3, "Slow Tide": 3, "North Road": 3, "Amber": 2, "Last Orders": 2}
_LONE = ("Clockwork", "Dust", "Ferris Wheel", "Glasshouse", "Low Sun", "Overpass", "Tin Roof")
_ENSEMBLES = {"Reed Trio": ".flac", "Organ Band": ".mp3", "String Machine": ".wav", "Brass Circuit": ".flac"}
_MARK = "truth.csv"


def write_demo_music(folder: Path) -> pl.DataFrame:
    """Write the audio into `folder / "music"` and its labels beside it, and return those as `id, work`."""
    music = folder / "music"
    songs: list[tuple[str, int, int, dict[str, str]]] = []
    for piece, (title, count) in enumerate((_VERSIONS | dict.fromkeys(_LONE, 1)).items()):
        for version in range(count):
            artist = list(_ENSEMBLES)[(piece + version) % len(_ENSEMBLES)]
            songs.append(
                (f"{artist} - {title}{_ENSEMBLES[artist]}", piece, len(songs), {"title": title, "artist": artist})
            )
    truth = pl.DataFrame({"id": [song[0] for song in songs], "work": [song[3]["title"] for song in songs]})
    mark = folder / _MARK
    is_ours = mark.is_file() and mark.read_bytes() == truth.write_csv().encode()
    if not is_ours and (music.exists() or mark.exists()):
        raise InputError(
            f"{folder}: already has `music` or `{_MARK}`, which the demo would write: choose another folder"
        )
    with staged(folder) as stage:
        write_csv(stage / _MARK, [truth])
    with staged(music) as stage:
        list(tasks.in_threads(_record, songs, stage, label="Making up music"))
    return truth


def _record(song: tuple[str, int, int, dict[str, str]], folder: Path) -> None:
    name, piece, arrangement, tags = song
    write_audio(folder / name, render(compose(piece), arrange(arrangement)), tags)
