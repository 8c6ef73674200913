"""The report of one pair, which the page shows as a set of two."""

from pathlib import Path

from coversets.core.alignment import Alignment
from coversets.core.paths import absolute, common_root, id_of
from coversets.outputs.files import staged
from coversets.report.content import alignment_entry, audio_roots, url_of
from coversets.report.page import write_page

_TAGS = ("title", "artist", "album", "date")


def write_pair_report(
    path: Path, title: str, probability: float, alignment: Alignment, songs: list[tuple[Path, dict[str, str]]], *,
    is_audio: bool,
) -> None:  # fmt: skip
    """`songs` has each one's file and tags."""
    root = common_root([absolute(file) for file, _ in songs])
    named = [(id_of(absolute(file), root), tags) for file, tags in songs]
    pair = {"id": None, "size": 2, "confidence": probability, "songs": [0, 1], "basis": None, "kind": "covers"}
    content = {
        "title": title,
        "description": f"The probability that these are one song is {probability:.3f}.",
        "audio": audio_roots(root, path.parent) if is_audio and root else None,
        "songs": [
            {"id": name, "url": url_of(name), **{tag: tags[tag] for tag in _TAGS if tag in tags}}
            for name, tags in named
        ],
        "sets": [pair | {"links": [(0, 1, probability)], "alignments": [None, alignment_entry(alignment)]}],
    }
    with staged(path.parent) as stage:
        write_page(stage / path.name, content | {key: [] for key in ("lone", "review", "known", "skipped")})
