"""`--columns`: which column of the input plays which part, where its headers are not ones that we know."""

import csv
from collections.abc import Mapping, Sequence
from io import StringIO
from pathlib import Path

from coversets.core.errors import InputError, OptionError
from coversets.inputs.tables.table import DELIMITERS, TITLE_LINES, plain_header
from coversets.inputs.tables.text import cells_of, first_lines

ROLES = ("query", "match", "distance", "similarity", "score", "id", "embedding")
Roles = Mapping[str, str]  # The header for each role.


def read_roles(given: str | Roles | None) -> Roles:
    """From a mapping, or text such as `query=track_id,match=neighbor_id`."""
    if isinstance(given, str):
        assignments = [part.partition("=") for part in given.split(",")]
        if not all(equals and header.strip() for _, equals, header in assignments):
            raise OptionError(f"columns takes ROLE=NAME,..., not {given!r}")
        given = {role.strip().lower(): header.strip() for role, _, header in assignments}
    if unknown := [role for role in given or {} if role not in ROLES]:
        raise OptionError(f"unknown role {unknown[0]!r} in columns: choose from {', '.join(ROLES)}")
    return given or {}


def with_roles(headers: Sequence[str], roles: Roles, name: object) -> list[str]:
    """The headers with ours in place of those that have a role. Others that look like ours are moved out of the way."""
    plain = list(map(plain_header, headers))
    rivals = set(roles) | (
        {"distance", "similarity", "score"} if roles.keys() & {"distance", "similarity", "score"} else set()
    )
    renamed = [f"your_{header}" if key in rivals else header for header, key in zip(headers, plain, strict=True)]
    for role, header in roles.items():
        if plain_header(header) not in plain:
            shown = ", ".join(headers[:12]) + (", ..." if len(headers) > 12 else "")
            raise InputError(f"{name}: has no column {header!r} for the {role}, only {shown}")
        renamed[plain.index(plain_header(header))] = role
    return renamed


def with_roles_in_text(path: Path, data: bytes, roles: Roles) -> bytes:
    """A text table with that done to its header, which is the line that has most of the roles' columns."""
    lines, wanted = first_lines(data, TITLE_LINES), set(map(plain_header, roles.values()))
    readings = [(number, mark, cells_of(line, mark)) for number, line in enumerate(lines) for mark in DELIMITERS]
    number, mark, headers = max(
        readings, key=lambda each: (len(wanted & set(map(plain_header, each[2]))), len(each[2]))
    )
    csv.writer(line := StringIO(), delimiter=mark, lineterminator="").writerow(with_roles(headers, roles, path))
    parts = data.split(b"\n", number + 1)
    return b"\n".join([*parts[:number], line.getvalue().encode(), *parts[number + 1 :]])
