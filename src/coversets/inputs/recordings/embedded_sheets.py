"""The cue sheet inside a FLAC, APE or WavPack file. Only headers are read, since every run asks every such file."""

import re
import struct
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

LARGEST_SHEET = 1 << 20
_STREAM_INFO, _COMMENTS, _CUE_SHEET = 0, 4, 5
_AS_COMMENT = re.compile(rb"(.{4})(cuesheet=)", re.IGNORECASE | re.DOTALL)
_AS_APE_ITEM = re.compile(rb"(.{4}).{4}cuesheet\0()", re.IGNORECASE | re.DOTALL)
_LEAD_OUT = (170, 255)


def embedded_sheet(path: Path) -> str | None:
    if path.suffix.lower() in (".flac", ".ape", ".wv") and path.is_file():
        with suppress(OSError, struct.error), path.open("rb") as file:
            return _in_flac(file) if file.read(4) == b"fLaC" else _in_ape_tag(file)
    return None


def _value_of(found: re.Match[bytes] | None) -> str | None:
    if found is None:
        return None
    stop = found.start(2) + int.from_bytes(found[1], "little")
    return found.string[found.end() : stop].decode(errors="replace")


def _in_ape_tag(file: BinaryIO) -> str | None:
    file.seek(-32, 2)
    mark, _, size = struct.unpack("<8sII", file.read(16))
    if mark != b"APETAGEX":
        return None
    file.seek(-size, 2)
    return _value_of(_AS_APE_ITEM.search(file.read(16 * LARGEST_SHEET)))


def _in_flac(file: BinaryIO) -> str | None:
    """The sheet as a comment has titles, and FLAC's own block only the times."""
    blocks, is_last = {}, False
    while not is_last:
        (header,) = struct.unpack(">I", file.read(4))
        is_last, kind, size = bool(header >> 31) or not header, header >> 24 & 0x7F, header & 0xFFFFFF
        if kind in (_STREAM_INFO, _COMMENTS, _CUE_SHEET):
            blocks[kind] = file.read(size)
        else:
            file.seek(size, 1)
    if text := _value_of(_AS_COMMENT.search(blocks.get(_COMMENTS, b""))):
        return text
    rate = int.from_bytes(blocks.get(_STREAM_INFO, b"")[10:13]) >> 4
    return _block_as_text(blocks[_CUE_SHEET], rate) if rate and _CUE_SHEET in blocks else None


def _block_as_text(block: bytes, rate: int) -> str:
    lines, at = [], 396
    while at < len(block):
        start, number, isrc, flags, points = struct.unpack_from(">QB12sB13xB", block, at)
        indexes = [struct.unpack_from(">QB", block, at + 36 + 12 * point) for point in range(points)]
        at += 36 + 12 * points
        if number not in _LEAD_OUT and not flags & 0x80:
            lines += [f"TRACK {number} AUDIO", f"ISRC {isrc.strip(bytes(1)).decode(errors='replace')}"]
            for offset, index in indexes:
                seconds, frames = divmod((start + offset) * 75 // rate, 75)
                lines.append(f"INDEX {index} {seconds // 60}:{seconds % 60}:{frames}")
    return "\n".join(lines)
