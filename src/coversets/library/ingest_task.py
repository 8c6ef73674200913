"""The task that turns one audio file into a library's records. It imports little, since every worker loads it."""

import json
from collections.abc import Callable
from pathlib import Path

from coversets.audio.analysis import Analysis, analyse
from coversets.core.errors import InputError
from coversets.core.features import FeatureKind
from coversets.library.files import FileRecord, file_digest, stamp_of
from coversets.library.packing import pack

UNSEEN = "no such file"
_TRIES = 2
Ingested = tuple[FileRecord, bytes]  # With its packed features. A record with no stamp is not worth keeping.


def ingest_audio(path: Path, feature: FeatureKind, max_minutes: float) -> Ingested:
    return ingested(path, lambda: analyse(path, feature, max_minutes))


def unusable(problem: str) -> Ingested:
    """The outcome for a problem that may pass, so that the next run tries again."""
    return FileRecord("", 0, None, problem=problem), b""


def decoder_failed(what: str) -> Ingested:
    return unusable(f"the decoder {what}")


def ingested(path: Path | None, analysis: Callable[[], Analysis]) -> Ingested:
    """Analyse a file, or with no path some data. What is found counts only if the file stayed the same throughout."""
    if path is None:
        return _analysed(FileRecord("", 0, None), analysis)
    try:
        for _ in range(_TRIES):
            status = path.stat()
            record = FileRecord(stamp_of(status), status.st_size, file_digest(path) if path.is_file() else None)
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
