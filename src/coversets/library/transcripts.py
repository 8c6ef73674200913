"""Each recording's words: its own lyrics, or else a transcript, which the library keeps."""

import json
import os
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from coversets.audio.analysis import read_windows
from coversets.core.errors import InputError
from coversets.core.tracks import Track
from coversets.library import files
from coversets.library.database import Database
from coversets.library.packing import pack
from coversets.runtime import tasks
from coversets.runtime.progress import log
from coversets.words import transcription
from coversets.words.lyrics import lyrics_beside, sung_part
from coversets.words.phrases import Words
from coversets.words.whisper_model import load_whisper

_LEAST_LYRICS = 40  # Characters. Fewer are a note such as "Lyrics not found".


class Listener:
    """A model by name, which is loaded only if a song needs it."""

    def __init__(self, model: str) -> None:
        self.name = str(Path(model).resolve()) if Path(model).is_dir() else model
        self._feature = f"words {transcription.VERSION} by {self.name}"
        self._model: Callable[[], Any] = cache(lambda: load_whisper(self.name, tasks.jobs()))

    def unheard(self, sources: pl.DataFrame, database: Database | None) -> dict[bytes, tuple[Track, float]]:
        """By digest, the songs that need a transcript, each with its seconds."""
        heard, unheard = set() if database is None else files.digests_with(database, self._feature), {}
        for digest, file, facts in _songs_of(sources):
            if digest not in heard and file and file.is_file() and _lyrics_of(file, facts) is None:
                unheard[digest] = Track.of(file, facts), facts["seconds"]
        return unheard

    def words_of(self, sources: pl.DataFrame, database: Database | None = None, *, keep: bool = False) -> list[Words]:
        """`sources` has each song's `digest`, `path` and `tags`. With `keep`, new transcripts go into the library."""
        texts = {}
        if database is not None:
            stored = files.all_features(database, self._feature)
            texts = {digest: database.unpacked(packed)[0].tobytes().decode() for digest, packed in stored.items()}
        if unheard := self.unheard(sources, database):
            found = tasks.in_threads(_transcript, list(unheard.values()), self._model(), label="Hearing the words")
            for digest, text in zip(unheard, found, strict=True):
                texts[digest] = text or ""
                if keep and database and text is not None:
                    with database.batch() as batch:
                        files.note_features(
                            batch, digest, self._feature, pack([np.frombuffer(text.encode(), np.uint8)])
                        )
        lyrics = ((digest, _lyrics_of(file, facts)) for digest, file, facts in _songs_of(sources))
        return [Words(texts.get(digest, "") if given is None else given, given is not None) for digest, given in lyrics]


def _songs_of(sources: pl.DataFrame) -> Iterator[tuple[bytes, Path | None, dict[str, Any]]]:
    for digest, path, tags in sources.select("digest", "path", "tags").iter_rows():
        yield digest, path and Path(os.fsdecode(path)), json.loads(tags or "{}")


def _lyrics_of(file: Path | None, facts: dict[str, Any]) -> str | None:
    """Empty for a song that is marked as instrumental."""
    for given in filter(None, [lyrics_beside(file) if file and "start" not in facts else None, facts.get("lyrics")]):
        if len(sung := sung_part(given)) >= _LEAST_LYRICS:
            return sung
        if "instrumental" in given.lower():
            return ""
    return None


def _transcript(song: tuple[Track, float], model: Any) -> str | None:
    track, seconds = song
    try:
        windows = read_windows(track, transcription.RATE, transcription.window_starts(seconds), transcription.WINDOW)
    except InputError as error:
        log.warning(f"{track.path}: its words are left out: {error}")
        return None
    return transcription.heard(model, windows)
