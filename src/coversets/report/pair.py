"""The report of one pair."""

from pathlib import Path
from typing import Any

from coversets.core.alignment import Alignment
from coversets.core.paths import absolute, common_root, id_of
from coversets.outputs.files import staged
from coversets.report.content import audio_roots
from coversets.report.listing import alignment_entry
from coversets.report.page import write_page

_FACTS = ("title", "artist", "album", "date", "seconds")


def is_page(path: Path) -> bool:
    """Whether a file is one of our pages, or empty."""
    return not (data := path.read_bytes()) or b"coversets</title>" in data


def write_pair_report(
    path: Path, title: str, probability: float, alignment: Alignment | None, songs: list[tuple[Path, dict[str, Any]]],
    *, is_audio: bool,
) -> None:  # fmt: skip
    """`songs` has each one's file and tags. Different songs have no `alignment`."""
    root = common_root([absolute(file) for file, _ in songs])
    pair = [
        {"id": id_of(absolute(file), root)} | {tag: tags[tag] for tag in _FACTS if tag in tags} for file, tags in songs
    ]
    audio = audio_roots(root, path.parent) if is_audio and root else None
    description = f"The probability that these are one song is {probability:.3f}."
    content = {
        "overview": {"title": title, "description": description, "has_audio": audio is not None},
        "audio": audio,
        "pair": pair,
        "alignments": [] if alignment is None else [[pair[0]["id"], pair[1]["id"], alignment_entry(alignment)]],
    }
    with staged(path.parent) as stage:
        write_page(stage / path.name, content | {key: [] for key in ("sets", "lone", "review", "known", "held")})
