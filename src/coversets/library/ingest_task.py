"""The task that turns one audio file into a library's records. It imports little, since every worker loads it."""

import json
from collections.abc import Callable
from pathlib import Path

from coversets.audio.analysis import Analysis, analyse
from coversets.core.errors import InputError
from coversets.core.features import FeatureKind
from coversets.library.database import pack
from coversets.library.files import FileRecord, file_digest, stamp_of

UNSEEN = "no such file"
Ingested = tuple[FileRecord, bytes]  # With its packed features. A record with no stamp is not worth keeping.


def read_audio_file(path: Path, feature: FeatureKind, max_minutes: float) -> Ingested:
    return heard(path, lambda: analyse(path, feature, max_minutes))


def failed(what: str) -> Ingested:
    return FileRecord("", 0, None, problem=f"the decoder {what}"), b""


def heard(path: Path | None, analysis: Callable[[], Analysis]) -> Ingested:
    record = FileRecord("", 0, None)
    try:
        if path is not None:
            status = path.stat()
            record = FileRecord(stamp_of(status), status.st_size, file_digest(path) if path.is_file() else None)
        features, digest, tags = analysis()
    except FileNotFoundError:
        return record._replace(problem=UNSEEN), b""
    except OSError as error:
        return record._replace(problem=f"cannot be read ({error.strerror})"), b""
    except InputError as error:
        return record._replace(problem=str(error)), b""
    return record._replace(digest=digest, tags=json.dumps(tags)), pack(features)
