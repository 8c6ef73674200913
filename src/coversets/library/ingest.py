"""Features for recordings: from the library where it has them, and from the files otherwise."""

import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from coversets.audio.analysis import Analysis, from_chroma
from coversets.core.defaults import LONGEST_MINUTES
from coversets.core.errors import InputError, OptionError
from coversets.core.features import CHROMA, FeatureKind
from coversets.inputs.loaded import AUDIO_TAGS, Item, Recordings
from coversets.inputs.recordings.chroma_files import Chroma, read_chroma
from coversets.library import files as stored
from coversets.library.database import Database
from coversets.library.files import FileRecord
from coversets.library.ingest_task import UNSEEN, Ingested, failed, heard, read_audio_file
from coversets.matching.scorers import Scorer
from coversets.runtime import tasks

PATIENCE_SECONDS = 300
_TYPICAL_FRAMES = 450  # Three and a half minutes at the rate of our own chroma.


@dataclass(frozen=True)
class Usable:
    """The usable recordings. `feature` is the name that the library has their features under."""

    songs: pl.DataFrame
    digests: list[bytes]
    feature: str
    skipped: list[tuple[str, str]]
    note: str = ""


def check_frame_rate(frame_rate: float | None) -> None:
    if frame_rate is not None and not 0.1 <= frame_rate <= 10_000:
        raise OptionError(f"frame_rate must be from 0.1 to 10,000 frames a second, not {frame_rate:g}")


def listen(
    loaded: Recordings, database: Database, scorer: Scorer, max_minutes: float, frame_rate: float | None
) -> Usable:
    if not 0 < max_minutes <= LONGEST_MINUTES:
        raise OptionError(f"max_minutes must be above 0 and at most {LONGEST_MINUTES:g}, not {max_minutes:g}")
    check_frame_rate(frame_rate)
    feature = scorer.feature
    name, note, rate = feature.key, "", 0.0
    if loaded.kind == "chroma":
        rate, note = (frame_rate, "") if frame_rate else _assumed_rate(loaded, database)
        name += f" of {loaded.array or 'chroma'} at {rate:g}{'' if frame_rate else '?'}"
    ids = loaded.songs["id"].cast(pl.String).to_list()
    keys = [_key_of(item) for item in loaded.items]
    context = f"{name} {max_minutes:g}"
    records = _reusable(loaded.items, keys, ids, database, name, context)

    new = [row for row, record in enumerate(records) if record is None]
    items = [loaded.items[row] for row in new]
    if loaded.kind == "audio":
        outcomes = tasks.in_processes(
            read_audio_file, items, feature, max_minutes, label="Listening", rescue=failed, patience=PATIENCE_SECONDS
        )
    else:
        outcomes = tasks.anywhere(
            read_chroma_item, items, feature, max_minutes, loaded.array, rate, bool(frame_rate), label="Reading chroma"
        )
    database.set(
        "reading",
        {
            "kind": loaded.kind,
            "scorer": scorer.name,
            "feature": name,
            "array": loaded.array,
            "rate": rate,
            "is_rate_given": bool(frame_rate),
        },
    )
    try:
        for row, (record, packed) in zip(new, outcomes, strict=True):
            if record.problem == UNSEEN and tasks.on_cluster() and Path(os.fsdecode(keys[row])).exists():
                raise InputError(
                    f"the cluster's workers cannot see {os.fsdecode(keys[row])}: they need the files at the same paths"
                )
            records[row] = record = record._replace(problem_context=context if record.problem else None)
            if record.digest:
                stored.note_features(database, record.digest, name, packed)
            if keys[row] and record.stamp:
                stored.note_file(database, keys[row], ids[row], record)
            database.checkpoint()
    finally:
        database.save()
    return _assembled(loaded, ids, [record for record in records if record], name, note)


def _assembled(loaded: Recordings, ids: list[str], records: list[FileRecord], feature: str, note: str) -> Usable:
    failures = [(name, record.problem) for name, record in zip(ids, records, strict=True) if record.problem]
    if len(failures) == len(records):
        raise InputError(f"no file can be used, out of {len(records):,}: {failures[0][0]}: {failures[0][1]}")
    songs = loaded.songs.filter(pl.Series([not record.problem for record in records]))
    usable = [record for record in records if not record.problem]
    if loaded.kind == "audio":
        tags = pl.DataFrame([record.tag_values() for record in usable], dict.fromkeys(AUDIO_TAGS, pl.String))
        songs = songs.with_columns(songs[tag.name].fill_null(tag) if tag.name in songs else tag for tag in tags)
    elif all("rate" in record.tag_values() for record in usable):
        note = ""
    return Usable(songs, [record.digest or b"" for record in usable], feature, sorted(loaded.skipped + failures), note)


def _key_of(item: Item) -> bytes:
    """Empty for what is not a whole file, and so is read every time."""
    return os.fsencode(item) if isinstance(item, Path) else b""


def _reusable(
    items: Sequence[Item], keys: list[bytes], ids: list[str], database: Database, feature: str, context: str
) -> list[FileRecord | None]:
    """Each item's record if the file is unchanged, or is another name for one that the library has seen."""
    with_features = stored.digests_with(database, feature)
    by_path = {
        path: record
        for path, record in stored.file_records(database).items()
        if record.digest in with_features or record.problem_context == context
    }
    by_bytes = {record.file_digest: record for record in by_path.values()}
    sizes = {record.size for record in by_path.values()}
    records: list[FileRecord | None] = []
    for item, key, name in zip(items, keys, ids, strict=True):
        record = None
        if isinstance(item, Path) and by_path:
            with suppress(OSError):
                status = item.stat()
                if key in by_path and by_path[key].stamp == stored.stamp_of(status):
                    record = by_path[key]
                elif status.st_size in sizes and item.is_file() and (record := by_bytes.get(stored.file_digest(item))):
                    stored.note_file(database, key, name, record._replace(stamp=stored.stamp_of(status)))
        records.append(record)
    return records


def _read(item: Item, array: str | None) -> Chroma:
    if isinstance(item, np.ndarray):
        return Chroma(item, None)
    return read_chroma(item, array) if isinstance(item, Path) else read_chroma(item[0], array, item[1])


def _assumed_rate(loaded: Recordings, database: Database) -> tuple[float, str]:
    """For chroma that states no rate: the power of two times ours that makes the typical song a typical length."""
    reading = database.setting("reading", {})
    if reading.get("kind") == "chroma":
        rate = reading["rate"]
    else:
        lengths = []
        for item in loaded.items[:: len(loaded.items) // 200 + 1]:
            with suppress(InputError):
                if (chroma := _read(item, loaded.array)).rate is not None:
                    break
                lengths.append(len(chroma.frames))
        rate = (
            CHROMA.rate * 2 ** max(0, round(np.log2(np.median(lengths) / _TYPICAL_FRAMES + 1e-9)))
            if lengths
            else CHROMA.rate
        )
    return rate, f" taken as {rate:.3g} frames a second (see --frame-rate)"


def read_chroma_item(
    item: Item, feature: FeatureKind, max_minutes: float, array: str | None, rate: float, is_rate_given: bool
) -> Ingested:
    def analysis() -> Analysis:
        try:
            chroma = _read(item, array)
        except InputError as error:
            raise InputError(str(error).removeprefix(str(item)).lstrip(":, ")) from error
        used = rate if is_rate_given else chroma.rate or rate
        digest = hashlib.sha256(chroma.frames.tobytes() + repr(chroma.rate).encode()).digest()[:16]
        tags = {"rate": str(chroma.rate)} if chroma.rate else {}
        return Analysis(from_chroma(chroma.frames, used, feature, max_minutes), digest, tags)

    return heard(item if isinstance(item, Path) else None, analysis)
