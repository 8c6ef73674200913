"""Features for recordings: from the library where it has them, and from the files otherwise."""

import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from coversets.audio.analysis import Analysis, Limits, analyse_chroma, warn_if_partial
from coversets.core.errors import ClusterError, InputError
from coversets.core.features import FeatureKind
from coversets.core.tracks import Track, as_track, tags_in
from coversets.inputs.loaded import AUDIO_COLUMNS, Item, Recordings
from coversets.inputs.recordings.frame_rate import FrameRate, chroma_of_item, frame_rate_for
from coversets.library import files
from coversets.library.database import Batch
from coversets.library.files import FileRecord
from coversets.library.ingest_task import (
    READER,
    UNSEEN,
    Ingested,
    decoder_failed,
    ingest_audio,
    ingested,
    is_outdated,
    refreshed,
    unusable,
)
from coversets.library.settings import Reading
from coversets.library.store import Store
from coversets.matching.scorers import Scorer
from coversets.runtime import tasks

PATIENCE_SECONDS = 300
_Records = Mapping[bytes | None, FileRecord]


@dataclass(frozen=True)
class Usable:
    """The recordings that have features."""

    songs: pl.DataFrame
    sources: pl.DataFrame  # `digest`, `path` and `tags`: all that a later run needs to keep a song.
    skipped: list[tuple[str, str]]
    is_rate_guessed: bool


class Ingest:
    """One run's recordings. `records` starts with what the library knows of them, which takes no decoding.

    `kept` has, by row, the records of songs that stay although there is no file to read them from.
    """

    def __init__(
        self, store: Store, loaded: Recordings, scorer: Scorer, max_minutes: float, frame_rate: float | None,
        kept: Mapping[int, FileRecord],
    ) -> None:  # fmt: skip
        self._store, self._loaded, self._feature, self._max_minutes = store, loaded, scorer.feature, max_minutes
        self._kept, self._ids = kept, loaded.songs["id"].cast(pl.String).to_list()
        self.reading = _reading_for(loaded, scorer, frame_rate, store.settings.reading)
        self._context = f"{self.reading.feature} {max_minutes:g} reader {READER}"
        # Where records have the same bytes or sound, the last counts, and that should be one that is up to date.
        self._seen = dict(sorted(files.file_records(store).items(), key=lambda seen: not self._is_outdated(seen[1])))
        with store.batch() as batch:
            self.records = list(self._known_records(batch))

    def _is_outdated(self, record: FileRecord) -> bool:
        return self._loaded.kind == "audio" and is_outdated(record)

    def _known_records(self, batch: Batch) -> Iterator[FileRecord | None]:
        """Each item's record if the file is unchanged, or is another name for one that the library has seen."""
        with_features = files.digests_with(self._store, self.reading.feature)
        with_any = files.digests_with_any(self._store, self.reading.feature) if self._kept else set()
        by_path = {
            path: record
            for path, record in self._seen.items()
            if record.digest in with_features or record.problem_context == self._context
        }
        by_bytes = {record.file_digest: record for record in by_path.values()}
        sizes = {record.size for record in by_path.values()}

        def recognised(item: Path | Track) -> FileRecord | None:
            path = as_track(item).path
            with suppress(OSError):
                status, record = path.stat(), by_path.get(files.place_of(item))
                if record and record.stamp == files.stamp_of(status):
                    return record
                if status.st_size in sizes and path.is_file() and (record := by_bytes.get(files.bytes_digest(item))):
                    is_steady = files.stamp_of(path.stat()) == files.stamp_of(status)
                    return record._replace(stamp=files.stamp_of(status)) if is_steady else None
            return None

        for row, item in enumerate(self._loaded.items):
            if row in self._kept:
                yield self._kept[row] if self._kept[row].digest in with_any else unusable(UNSEEN)[0]
            elif isinstance(item, Path | Track) and by_path and (record := recognised(item)):
                record = self._with_length(record).with_sheet(as_track(item).tags)
                if record != self._seen.get(files.place_of(item)):
                    files.note_file(batch, files.place_of(item), self._ids[row], record)
                yield record if record.tag_values().get("seconds", 0) <= 60 * self._max_minutes else None
            else:
                yield None

    def _with_length(self, record: FileRecord) -> FileRecord:
        """Format 1 noted no lengths, but the features show them."""
        if record.digest is None or "seconds" in record.tag_values():
            return record
        frames = self._store.unpacked(files.packed_features(self._store, record.digest, self.reading.feature))[0]
        return record.with_tags({"seconds": len(frames) / self._feature.rate})

    def run(self) -> Usable:
        """Read the files that the library does not know, saving as it goes."""
        self._store.update(reading=self.reading)
        self._refresh_outdated()
        usable_before = [record for record in self._seen.values() if record.digest]
        by_bytes = {record.file_digest: record for record in usable_before}
        by_sound = {record.digest: record for record in usable_before}
        new = [row for row, record in enumerate(self.records) if record is None]
        items = [self._loaded.items[row] for row in new]
        outcomes = ingest_items(items, self._loaded.kind, self.reading, self._feature, Limits(self._max_minutes))
        with self._store.batch() as batch:
            for row, item, (record, packed) in zip(new, items, outcomes, strict=True):
                if (
                    record.problem == UNSEEN
                    and tasks.on_cluster()
                    and isinstance(item, Path | Track)
                    and as_track(item).path.exists()
                ):
                    raise ClusterError(
                        f"the cluster's workers cannot see {item}: they need the files at the same paths"
                    )
                if record.digest:
                    record = self._continuing(record, item, by_bytes, by_sound)
                    files.note_features(batch, record.digest or b"", self.reading.feature, packed)
                else:
                    record = record._replace(problem_context=self._context)
                if isinstance(item, Path | Track) and record.stamp:
                    files.note_file(batch, files.place_of(item), self._ids[row], record)
                self.records[row] = record
                batch.checkpoint()
        return self._usable([record for record in self.records if record])

    def _refresh_outdated(self) -> None:
        """Skim the files that an older reader read. Those whose sound it may have got wrong become unknown again."""
        outdated = {
            row: (as_track(item), record)
            for row, (item, record) in enumerate(zip(self._loaded.items, self.records, strict=True))
            if isinstance(item, Path | Track) and record and row not in self._kept and self._is_outdated(record)
        }
        if not outdated:
            return
        records = tasks.in_processes(
            refreshed, list(outdated.values()), label="Reading tags", rescue=lambda _: None, patience=PATIENCE_SECONDS
        )
        with self._store.batch() as batch:
            for (row, (track, _)), record in zip(outdated.items(), records, strict=True):
                self.records[row] = record
                if record:
                    files.note_file(batch, files.place_of(track), self._ids[row], record)
                    batch.checkpoint()

    def _continuing(self, record: FileRecord, item: Item, by_bytes: _Records, by_sound: _Records) -> FileRecord:
        """A new record as that of the song which the library had for the same bytes or sound, if it had one."""
        same_bytes = by_bytes.get(record.file_digest)
        if same_bytes and not self._is_outdated(same_bytes):  # Another decoder can give other samples for them.
            record = record._replace(digest=same_bytes.digest)
        here = self._seen.get(files.place_of(item)) if isinstance(item, Path | Track) else None
        before = here if here and here.digest == record.digest else same_bytes or by_sound.get(record.digest)
        return record.known_as(before.identity if before else None)

    def known_sounds(self) -> tuple[list[int], pl.Series]:
        """The rows whose sound is known by now, and their identities. A kept song with a new file is there once."""
        digests = {row: record.identity for row, record in enumerate(self.records) if record and record.digest}
        if self._loaded.naming != "given":
            read = {digest for row, digest in digests.items() if row not in self._kept}
            digests = {row: digest for row, digest in digests.items() if row not in self._kept or digest not in read}
        return list(digests), pl.Series(list(digests.values()), dtype=pl.Binary)

    def _usable(self, records: list[FileRecord]) -> Usable:
        loaded = self._loaded
        failures = [(name, record.problem) for name, record in zip(self._ids, records, strict=True) if record.problem]
        if len(failures) == len(records):
            raise InputError(f"no file can be used, out of {len(records):,}: {failures[0][0]}: {failures[0][1]}")
        rows = self.known_sounds()[0]
        songs, tags = loaded.songs[rows], [records[row].tag_values() for row in rows]
        if loaded.kind == "audio":
            songs = songs.hstack(pl.DataFrame(list(map(tags_in, tags)), AUDIO_COLUMNS))
            for row, facts in zip(rows, tags, strict=True):
                warn_if_partial(self._ids[row], facts)
        items = (loaded.items[row] for row in rows)
        paths = (os.fsencode(as_track(item).path) if isinstance(item, Path | Track) else None for item in items)
        sources = pl.DataFrame(
            [(records[row].digest, path, records[row].tags) for row, path in zip(rows, paths, strict=True)],
            {"digest": pl.Binary, "path": pl.Binary, "tags": pl.String},
            orient="row",
        )
        is_stated = loaded.kind == "audio" or self.reading.is_rate_given or all("rate" in each for each in tags)
        return Usable(songs, sources, sorted(loaded.skipped + failures), not is_stated)


def _reading_for(loaded: Recordings, scorer: Scorer, frame_rate: float | None, last: Reading | None) -> Reading:
    if loaded.kind == "audio":
        return Reading("audio", scorer.name, scorer.feature.key)
    if frame_rate is None and last is not None and last.kind == "chroma":
        rate = FrameRate(last.rate, last.is_rate_given)
    else:
        rate = frame_rate_for(loaded.items, loaded.array, frame_rate)
    key = f"{scorer.feature.name} {scorer.feature.chroma_version}"
    name = f"{key} of {loaded.array or 'chroma'} at {rate.value:g}{'' if rate.is_given else '?'}"
    return Reading("chroma", scorer.name, name, loaded.array, *rate)


def ingest_items(
    items: Sequence[Item], kind: str, reading: Reading, feature: FeatureKind, limits: Limits, *,
    is_guarded: bool = True,
) -> Iterator[Ingested]:  # fmt: skip
    """Each item's record and features. Audio is decoded in processes of its own if `is_guarded`."""
    if kind == "chroma":
        rate = (
            FrameRate(reading.rate, reading.is_rate_given)
            if reading.rate
            else frame_rate_for(items, None, None, are_few=True)
        )
        return tasks.anywhere(ingest_chroma, items, feature, limits, reading.array, rate, label="Reading chroma")
    rescue = decoder_failed if is_guarded else None
    return tasks.in_processes(
        ingest_audio, items, feature, limits, label="Listening", rescue=rescue, patience=PATIENCE_SECONDS
    )


def ingest_chroma(item: Item, feature: FeatureKind, limits: Limits, array: str | None, rate: FrameRate) -> Ingested:
    def analysis() -> Analysis:
        try:
            chroma = chroma_of_item(item, array)
        except InputError as error:
            raise InputError(str(error).removeprefix(str(item)).lstrip(":, ")) from error.__cause__
        digest = hashlib.sha256(chroma.frames.tobytes() + repr(chroma.rate).encode()).digest()[:16]
        features, _, facts = analyse_chroma(*rate.timed(chroma), feature, limits)
        return Analysis(features, digest, facts | ({"rate": chroma.rate} if chroma.rate else {}))

    return ingested(item if isinstance(item, Path) else None, analysis)
