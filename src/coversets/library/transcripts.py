"""Each recording's words: its own lyrics, or else a transcript, which the library keeps."""

import json
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from coversets.audio.analysis import read_windows
from coversets.core.errors import InputError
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
        self._model: Callable[[], Any] = cache(lambda: load_whisper(self.name, tasks.jobs()))

    def words_of(self, sources: pl.DataFrame, database: Database | None = None, *, keep: bool = False) -> list[Words]:
        """`sources` has each song's `digest`, `path` and `tags`. With `keep`, new transcripts go into the library."""
        name = f"words {transcription.VERSION} by {self.name}"
        stored = {} if database is None else files.all_features(database, name)
        texts = {
            digest: database.unpacked(packed)[0].tobytes().decode() for digest, packed in stored.items() if database
        }
        lyrics, unheard = [], {}
        for digest, path, tags in sources.select("digest", "path", "tags").iter_rows():
            file, facts = path and Path(os.fsdecode(path)), json.loads(tags or "{}")
            lyrics.append(_lyrics_of(file, facts))
            if lyrics[-1] is None and digest not in texts and file and file.is_file():
                unheard[digest] = file, facts["seconds"]
        if unheard:
            found = tasks.in_threads(_transcript, list(unheard.values()), self._model(), label="Hearing the words")
            for digest, text in zip(unheard, found, strict=True):
                texts[digest] = text or ""
                if keep and database and text is not None:
                    with database.batch() as batch:
                        files.note_features(batch, digest, name, pack([np.frombuffer(text.encode(), np.uint8)]))
        return [
            Words(texts.get(digest, ""), is_written=False) if given is None else Words(given, is_written=True)
            for digest, given in zip(sources["digest"], lyrics, strict=True)
        ]


def _lyrics_of(file: Path | None, facts: dict[str, Any]) -> str | None:
    """Empty for a song that is marked as instrumental."""
    for given in filter(None, [lyrics_beside(file) if file else None, facts.get("lyrics")]):
        if len(sung := sung_part(given)) >= _LEAST_LYRICS:
            return sung
        if "instrumental" in given.lower():
            return ""
    return None


def _transcript(song: tuple[Path, float], model: Any) -> str | None:
    path, seconds = song
    try:
        windows = read_windows(path, transcription.RATE, transcription.window_starts(seconds), transcription.WINDOW)
    except InputError as error:
        log.warning(f"{path}: its words are left out: {error}")
        return None
    return transcription.heard(model, windows)
