"""Text files, as UTF-8 bytes with `\\n` or `\\r\\n` line ends."""

import codecs
import csv
import re
from collections.abc import Iterator
from io import BytesIO
from itertools import islice
from pathlib import Path

import charset_normalizer

from coversets.core.errors import InputError, reading

MAX_LINE_BYTES = 16 << 20  # A row of a matrix of half a million songs.
_BLANKS = re.compile(r"[ \t]+")
_ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252", "utf_16_le"]
_NOT_TEXT = dict.fromkeys([".gz", ".bz2", ".xz", ".zst", ".zip"], "is compressed: unpack it first") | dict.fromkeys(
    [".xlsx", ".xls", ".ods"], "is a workbook: save the sheet as CSV"
)


def read_text(path: Path) -> bytes:
    if (advice := _NOT_TEXT.get(path.suffix.lower())) is not None:
        raise InputError(f"{path}: {advice}")
    with reading(path):
        data = path.read_bytes()
    if not data.isascii() or b"\0" in data[:4096]:
        found = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
        texts = [match for match in found if "\0" not in str(match)[:4096]]
        if not texts:
            raise InputError(f"{path}: not text in UTF-8, UTF-16 or Windows-1252")
        # Its guess by language goes wrong on short tables, and only UTF-8 is ever valid UTF-8.
        data = min(texts, key=lambda match: _ENCODINGS.index(match.encoding)).output().removeprefix(codecs.BOM_UTF8)
    if data.find(b"\n", 0, MAX_LINE_BYTES) < 0:
        data = data.replace(b"\r", b"\n")
    if not data or data.isspace():
        raise InputError(f"{path}: the file is empty")
    _refuse_long_lines(path, data)
    return data


def _refuse_long_lines(path: Path, data: bytes) -> None:
    start = 0
    while len(data) - start > MAX_LINE_BYTES:
        if (end := data.rfind(b"\n", start, start + MAX_LINE_BYTES + 1)) < 0:
            number = data.count(b"\n", 0, start) + 1
            raise InputError(f"{path}, line {number}: longer than the limit of {MAX_LINE_BYTES >> 20} MiB")
        start = end + 1


def first_lines(data: bytes, count: int) -> list[str]:
    return [line.decode().rstrip("\r\n") for line in islice(BytesIO(data), count)]


def numbered_lines(data: bytes) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, stripped, with their numbers from 1."""
    for number, line in enumerate(BytesIO(data), 1):
        if text := line.decode().strip():
            yield number, text


def fields_of(line: str) -> list[str]:
    """A line's parts between white space. A no-break space parts them only if nothing else does."""
    fields = _BLANKS.split(line.strip())
    return fields if len(fields) > 1 else line.split()


def delimiter_of(lines: list[str]) -> str | None:
    """What separates the cells of these lines. None if they have one cell each."""
    sniffer = csv.Sniffer()
    sniffer.preferred = ["\t", ";", "|", ","]
    try:
        return sniffer.sniff("\n".join(lines), delimiters="\t;|,").delimiter
    except csv.Error:
        return None


def cells_of(line: str, delimiter: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]
    except csv.Error:
        return [line]
