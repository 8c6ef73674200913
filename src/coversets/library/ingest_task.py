"""The tasks that turn one audio file into a library's records. They import little, since every worker loads them."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from coversets.audio.analysis import Analysis, Limits, analyse, skimmed_tags
from coversets.core.errors import InputError
from coversets.core.features import FeatureKind
from coversets.core.tracks import Track, as_track
from coversets.library.files import FileRecord, bytes_digest, stamp_of
from coversets.library.packing import pack

UNSEEN = "no such file"
READER = 3  # Raise it when files give other tags, sound or reasons for skipping, so that libraries look again.
_TRIES = 2
Ingested = tuple[FileRecord, bytes]  # With its packed features. A record with no stamp is not worth keeping.


def ingest_audio(item: Path | Track, feature: FeatureKind, limits: Limits) -> Ingested:
    record, packed = ingested(item, lambda: analyse(as_track(item), feature, limits))
    return record.with_tags({"reader": READER}) if record.digest else record, packed


def is_outdated(record: FileRecord) -> bool:
    """Whether an older reader made this record of a usable audio file."""
    return record.digest is not None and record.tag_values().get("reader") != READER


def refreshed(known: tuple[Track, FileRecord]) -> FileRecord | None:
    """An outdated record brought up to date by a skim of its file. None if the file must be decoded again."""
    track, record = known
    with suppress(InputError, OSError):
        tags = skimmed_tags(track, record.tag_values()["seconds"])
        if tags and stamp_of(track.path.stat()) == record.stamp:
            return record._replace(tags=json.dumps(tags | {"reader": READER})).known_as(record.identity)
    return None


def unusable(problem: str) -> Ingested:
    """The outcome for a problem that may pass, so that the next run tries again."""
    return FileRecord("", 0, None, problem=problem), b""


def decoder_failed(what: str) -> Ingested:
    return unusable(f"the decoder {what}")


def ingested(item: Path | Track | None, analysis: Callable[[], Analysis]) -> Ingested:
    """Analyse a file, or with no path some data. What is found counts only if the file stayed the same throughout."""
    if item is None:
        return _analysed(FileRecord("", 0, None), analysis)
    path = as_track(item).path
    try:
        for _ in range(_TRIES):
            status = path.stat()
            record = FileRecord(stamp_of(status), status.st_size, bytes_digest(item) if path.is_file() else None)
            outcome = _analysed(record, analysis)
            if stamp_of(path.stat()) == record.stamp:
                return outcome
    except FileNotFoundError:
        return unusable(UNSEEN)
    except OSError as error:
        return unusable(f"cannot be read ({error.strerror})")
    return unusable("changed while it was read")


def _analysed(record: FileRecord, analysis: Callable[[], Analysis]) -> Ingested:
    try:
        features, digest, tags = analysis()
    except InputError as error:
        is_passing = isinstance(error.__cause__, OSError)
        return unusable(str(error)) if is_passing else (record._replace(problem=str(error)), b"")
    return record._replace(digest=digest, tags=json.dumps(tags)), pack(features)
