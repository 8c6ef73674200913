"""`beet coversets [QUERY]`: find the cover sets in a beets library, and keep them in flexible fields."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

import mediafile
from beets import config, ui
from beets.dbcore import types
from beets.plugins import BeetsPlugin

import coversets
from coversets.cli.reporting import reporting
from coversets.cli.terminal import printable
from coversets.runtime.progress import counted

_FIELDS = ("coverset", "coverset_confidence", "coverset_original")


class CoversetsPlugin(BeetsPlugin):
    item_types: ClassVar[dict[str, Any]] = {"coverset": types.INTEGER, "coverset_confidence": types.FLOAT}

    def __init__(self) -> None:
        super().__init__()
        self.config.add({"directory": None, "scorer": "auto", "min_probability": None, "tags": True, "write": False})

    def commands(self) -> list[ui.Subcommand]:
        command = ui.Subcommand("coversets", help="find the tracks that are versions of one song")
        command.parser.add_option("-p", "--pretend", action="store_true", help="show the changes, and make none")
        command.parser.add_option("-w", "--write", action="store_true", help="also write the fields to the files' tags")
        command.parser.add_option("-k", "--known", metavar="FILE", help="pairs to obey: a table of a,b,same")
        command.func = self._run
        return [command]

    def _run(self, library: Any, options: Any, query: list[str]) -> None:
        """Compare the whole library, and update the tracks that the query chooses."""
        items = {Path(os.fsdecode(item.path)): item for item in library.items()}
        chosen = {item.id for item in library.items(query)}
        present = {path: item for path, item in items.items() if path.is_file()}
        if not chosen or not present:
            raise ui.UserError(
                "none of the tracks' files is there: is the music mounted?" if chosen else "no tracks match"
            )
        if len(present) < len(items):
            self._log.warning("{} files are missing, and keep their fields", len(items) - len(present))
        from coversets.core.paths import absolute, common_root, id_of

        root = common_root([absolute(path) for path in present])
        tracks = {id_of(absolute(path), root): item for path, item in present.items()}
        folder = (
            Path(self.config["directory"].as_filename())
            if self.config["directory"].get()
            else Path(config.config_dir(), "coversets")
        )
        try:
            result = self._find(list(present), tracks, options.known, folder)
        except coversets.CoversetsError as error:
            raise ui.UserError(printable(str(error))) from error
        for name, reason in result.skipped:
            self._log.warning("skipped {}: {}", printable(name), reason)
        with library.transaction():
            for name, fields in _fields_of(result, tracks):
                if tracks[name].id in chosen:
                    self._apply(tracks[name], fields, options)
        sets, songs = counted(len(result.sets), "set"), counted(len(result.labels), "track")
        ui.print_(printable(f"{sets} among {songs}: open {folder / 'report.html'}"))

    def _find(self, paths: list[Path], tracks: dict[str, Any], known: str | None, folder: Path) -> coversets.Result:
        import polars as pl

        def cells(field: str) -> list[str | None]:
            return [str(item[field] or "") or None for item in tracks.values()]

        tags = {
            name: cells(field)
            for name, field in (
                ("title", "title"),
                ("artist", "artist"),
                ("album", "album"),
                ("date", "year"),
                ("original_date", "original_year"),
                ("work_id", "mb_workid"),
                ("isrc", "isrc"),
            )
        }
        tags["compilation"] = ["1" if item.comp else None for item in tracks.values()]
        with reporting():
            return coversets.find(
                paths,
                kind="audio",
                ids=pl.DataFrame({"id": list(tracks), **tags}, dict.fromkeys(["id", *tags], pl.String)),
                known=known,
                tags=self.config["tags"].get(bool),
                scorer=self.config["scorer"].as_str(),
                min_probability=self.config["min_probability"].get(),
                output=folder,
                command="beet coversets --known decisions.csv",
            )

    def _apply(self, item: Any, fields: dict[str, Any], options: Any) -> None:
        changed = {name: value for name, value in fields.items() if item.get(name, None, with_album=False) != value}
        if changed:
            ui.print_(printable(f"{item}: " + (f"set {fields['coverset']}" if fields["coverset"] else "in no set")))
        if options.pretend:
            return
        for name, value in changed.items():
            if value is None:
                del item[name]
            else:
                item[name] = value
        if options.write or self.config["write"].get(bool):
            self._write_tags(item, fields)
        item.store()

    def _write_tags(self, item: Any, fields: dict[str, Any]) -> None:
        """Only these three tags, and not through beets' media fields, which every later `beet write` would save."""
        texts = {name: None if value is None else str(value) for name, value in fields.items()}
        try:
            file = _TaggedFile(os.fsdecode(item.path), id3v23=config["id3v23"].get(bool))
            if any(getattr(file, name) != text for name, text in texts.items()):
                for name, text in texts.items():
                    delattr(file, name) if text is None else setattr(file, name, text)
                file.save()
                item.mtime = item.current_mtime()
        except mediafile.UnreadableFileError as error:
            self._log.warning("cannot write the tags: {}", printable(str(error)))


def _tag(name: str) -> mediafile.MediaField:
    return mediafile.MediaField(
        mediafile.MP3DescStorageStyle(name),
        mediafile.MP4StorageStyle(f"----:com.apple.iTunes:{name}"),
        mediafile.StorageStyle(name),
        mediafile.ASFStorageStyle(name),
    )


class _TaggedFile(mediafile.MediaFile):
    coverset, coverset_confidence, coverset_original = (_tag(name.upper()) for name in _FIELDS)


def _fields_of(result: coversets.Result, tracks: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    artists = {cover_set.id: tracks[str(cover_set.original)].artist for cover_set in result.sets if cover_set.original}
    for name, number, confidence in result.songs.select("id", "set", "confidence").iter_rows():
        values = (number, round(confidence, 2), artists.get(number) or None) if number else (None, None, None)
        yield name, dict(zip(_FIELDS, values, strict=True))
