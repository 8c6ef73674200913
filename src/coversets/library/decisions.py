"""What the user has decided: that two songs are one or are not, and which songs are originals. All are kept by key."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from coversets.core.errors import InputError
from coversets.library.store import Store

ABSENT = " (absent)"
Verdict = tuple[int, int, bool | None]  # None takes a decision back.


class Decision(NamedTuple):
    number: int  # Later ones have higher numbers.
    a: int
    b: int
    same: bool


def decisions(store: Store) -> list[Decision]:
    """The latest word on each pair, oldest first."""
    return _latest(store.rows("SELECT number, a, b, same FROM decisions ORDER BY number"))


def _latest(rows: Iterable[tuple[int, int, int, bool | None]]) -> list[Decision]:
    last = {(min(a, b), max(a, b)): (number, same) for number, a, b, same in rows if a != b}
    return sorted(Decision(number, *pair, bool(same)) for pair, (number, same) in last.items() if same is not None)


def was_said(store: Store, a: int, b: int, same: bool | None) -> bool:
    """Whether this verdict was ever recorded, though a later one may have replaced it."""
    query = "SELECT 1 FROM decisions WHERE min(a, b) = ? AND max(a, b) = ? AND same IS ?"
    return bool(store.rows(query, min(a, b), max(a, b), same))


def last_number(store: Store) -> int:
    return store.one("SELECT max(number) FROM decisions") or 0


def keys_decided_after(store: Store, number: int) -> np.ndarray:
    return np.array(store.rows("SELECT a, b FROM decisions WHERE number > ?", number), np.int64).ravel()


def record(store: Store, verdicts: list[Verdict], rows_of_keys: Callable[[np.ndarray], np.ndarray]) -> None:
    """Store verdicts, in order. If one of them would contradict the rest, that is an error and none is stored.

    Each replaces the earlier ones on its two songs, those on copies that they stand in for included.
    """
    with store.transaction():
        before, earlier = last_number(store), defaultdict[frozenset[int], list[Verdict]](list)
        ends = ends_of(decisions(store))
        for pair, rows in zip(ends.tolist(), rows_of_keys(ends).tolist(), strict=True):
            earlier[frozenset(rows)] += [(pair[0], pair[1], None)] if min(rows) >= 0 else []
        given = rows_of_keys(np.array([verdict[:2] for verdict in verdicts], np.int64).reshape(-1, 2)).tolist()
        replaced = [verdict for rows in given for verdict in earlier.pop(frozenset(rows), [])]
        store.write_each("INSERT INTO decisions (a, b, same) VALUES (?, ?, ?)", replaced + verdicts)
        for difference, *chain in contradictions(decisions(store)):
            if any(decision.number > before for decision in (difference, *chain)):
                raise InputError(f"known pairs contradict each other: {_spelled(store, difference, chain)}")


def _spelled(store: Store, difference: Decision, chain: list[Decision]) -> str:
    songs = [difference.a]
    for link in chain:
        songs.append(link.b if link.a == songs[-1] else link.a)
    names = list(map(repr, store.tables.take("registry", np.array(songs))["id"]))
    return f"{names[0]} and {names[-1]} differ, but {' = '.join(names)}"


def contradictions(decided: list[Decision]) -> list[list[Decision]]:
    """Each decision that two songs differ, followed by a chain of decisions that joins them, where there is one."""
    joining = defaultdict(list)
    for decision in decided:
        if decision.same:
            joining[decision.a].append((decision.b, decision))
            joining[decision.b].append((decision.a, decision))
    group_of: dict[int, int] = {}
    for song in list(joining):
        if song not in group_of:
            group_of |= dict.fromkeys(_reached(joining, song), song)
    found = []
    for decision in decided:
        if not decision.same and group_of.get(decision.a, -1) == group_of.get(decision.b):
            steps, song, chain = _reached(joining, decision.b), decision.a, [decision]
            while (step := steps[song]) is not None:
                song = step[0]
                chain.append(step[1])
            found.append(chain)
    return found


def _reached(joining: Mapping[int, list[tuple[int, Decision]]], start: int) -> dict[int, tuple[int, Decision] | None]:
    """The songs that are joined to this one, each with its next step towards it."""
    steps: dict[int, tuple[int, Decision] | None] = {start: None}
    waiting = deque([start])
    while waiting:
        song = waiting.popleft()
        for other, decision in joining[song]:
            if other not in steps:
                steps[other] = song, decision
                waiting.append(other)
    return steps


def in_force(decided: list[Decision], rows: np.ndarray) -> list[Decision]:
    """The decisions whose songs are there, by row. `rows` has a pair for each decision, with -1 for an absent song.

    Keys can turn out to be one song, and so bring decisions into conflict. Then the oldest gives way.
    """
    present = _latest(
        (decision.number, a, b, decision.same)
        for decision, (a, b) in zip(decided, rows.reshape(-1, 2).tolist(), strict=True)
        if min(a, b) >= 0
    )
    while conflicts := contradictions(present):
        present.remove(min(conflicts[0]))
    return present


def ends_of(decided: list[Decision]) -> np.ndarray:
    return np.array([(decision.a, decision.b) for decision in decided], np.int64).reshape(-1, 2)


def named(store: Store, decided: list[Decision], rows: np.ndarray, ids: pl.Series) -> pl.DataFrame:
    """The decisions as `a,b,same`. An absent song has its last id, which is marked if another song has that now."""
    rows, ids = rows.ravel(), ids.cast(pl.String)
    names = pl.Series([], dtype=pl.String)
    if decided:
        last = store.tables.take("registry", ends_of(decided).ravel())["id"].cast(pl.String)
        absent = (last + ABSENT).zip_with(last.is_in(ids.implode()), last)
        names = ids.gather(pl.Series(rows).replace(-1, None)).fill_null(absent)
    same = pl.Series([decision.same for decision in decided], dtype=pl.Int8)
    return pl.DataFrame({"a": names[::2], "b": names[1::2], "same": same})


def mark_originals(store: Store, keys: np.ndarray, is_original: np.ndarray) -> None:
    """Mark songs as originals, or unmark them. Within a set, those of the latest turn count."""
    with store.transaction():
        turn = (store.one("SELECT max(turn) FROM originals") or 0) + 1
        store.write_each("DELETE FROM originals WHERE key = ?", keys[:, None].tolist())
        store.write_each(
            "INSERT OR IGNORE INTO originals VALUES (?, ?)", ((key, turn) for key in keys[is_original].tolist())
        )


def marked_originals(store: Store) -> np.ndarray:
    """Rows of a key and its turn."""
    return np.array(store.rows("SELECT key, turn FROM originals"), np.int64).reshape(-1, 2)


def transfer(store: Store, heirs: dict[int, int]) -> None:
    """Move all that was said about some keys to others."""
    for table, column in (("decisions", "a"), ("decisions", "b"), ("originals", "key"), ("meanings", "key")):
        moves = [(heirs[key], row) for row, key in store.rows(f"SELECT rowid, {column} FROM {table}") if key in heirs]
        store.write_each(f"UPDATE OR REPLACE {table} SET {column} = ? WHERE rowid = ?", moves)
