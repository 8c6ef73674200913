"""Whatever happens to a library, it ends with the sets of a fresh run and with every decision."""

import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

import coversets
from coversets.evaluation.sets import set_measures
from coversets.library import cascade
from coversets.library.database import Database
from coversets.matching.scorers import Qmax
from tests.conftest import as_input, catalogue, made_up_chroma, nearest_lists

SIZE = 48
CHROMAS = list(made_up_chroma(SIZE, frames=120)[0].values())
VECTORS = catalogue(sets=8, lone=24)[0]
SONGS, SEEDS = st.integers(0, SIZE - 1), st.integers(0, 1000)


class KilledError(BaseException):
    pass


def killing_after(commits):
    """From some transaction on, nothing more reaches the disk, as if the process had died there."""
    transaction, left = Database.transaction, [commits]

    def dying(database):
        left[0] -= not database._connection.in_transaction
        if left[0] < 0:
            raise KilledError
        return transaction(database)

    return patch.object(Database, "transaction", dying)


class History(RuleBasedStateMachine):
    """Songs are numbers here. `names` has those that are in the collection now."""

    kind = "chroma"

    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.out, self.renames = self.folder / "out", 0
        self.names = {song: f"{song}.npy" for song in range(SIZE) if song % 4}
        self.decided, self.last_sets, self.owners, self.last_names = {}, {}, {}, {}
        self.find(self.names)

    def source(self, names):
        songs, ids = sorted(names, key=names.get), np.array(sorted(names.values()))
        if self.kind != "chroma":
            return as_input(self.kind, VECTORS[songs], ids)
        music = self.folder / "music"
        music.mkdir(exist_ok=True)
        files = {music / name: song for song, name in names.items()}
        for path, song in files.items():
            if not path.exists() or not np.array_equal(np.load(path), CHROMAS[song]):
                np.save(path, CHROMAS[song])
        return {"source": list(files), "kind": "chroma", "scorer": "qmax"}

    def sets_of(self, result, names):
        song_of = {name: song for song, name in names.items()}
        return {frozenset(map(song_of.get, each.members)): each.id for each in result.sets}

    def check(self, result, names):
        sets = self.sets_of(result, names)
        set_of = {song: members for members in sets for song in members}
        for (a, b), same in self.decided.items():
            assert a not in names or b not in names or (b in set_of.get(a, ())) == same
        for members, number in sets.items():
            assert self.last_sets.get(members, number) == number, "an unchanged set has a new id"
            assert members & self.owners.setdefault(number, members), "an id went to other songs"
            self.owners[number] |= members
        self.last_sets, self.last_names = sets, dict(names)

    def find(self, names, **options):
        result = coversets.find(**self.source(names), output=self.out, report=False, top=2, **options)
        self.check(result, names)
        return result

    def verdict(self, names, seed):
        """A new verdict on two songs that are in no other, and are often one song."""
        random, taken = np.random.default_rng(seed), {song for pair in self.decided for song in pair}
        if self.decided and seed % 4 == 0 and set(pair := next(iter(self.decided))) <= set(names):
            a, b, same = *pair, None if seed % 8 else not self.decided[pair]
        else:
            sets = [sorted(members - taken) for members in self.last_sets if members <= set(names)]
            pools = [pool for pool in sets if len(pool) > 1] if seed % 2 else []
            pool = pools[random.integers(len(pools))] if pools else sorted(set(names) - taken)
            a, b, same = *sorted(random.choice(pool, 2, replace=False).tolist()), not pools
        self.decided = {pair: value for pair, value in (self.decided | {(a, b): same}).items() if value is not None}
        return names[a], names[b], same

    @rule(song=SONGS)
    def add_or_remove(self, song):
        if not self.names.pop(song, None):
            self.names[song] = f"{song}.npy" if self.kind in ("lists", "matrix") else f"{song} {self.renames}.npy"

    @precondition(lambda self: self.kind in ("chroma", "embeddings"))
    @rule(a=SONGS, b=SONGS)
    def rename_or_swap_names(self, a, b):
        if a in self.names:
            self.renames += 1
            self.names[a], other = self.names.get(b, f"renamed {self.renames}.npy"), self.names[a]
            self.names |= {b: other} if b in self.names else {}

    @rule()
    def run(self):
        self.find(self.names)

    @rule(seed=SEEDS)
    def run_on_a_part(self, seed):
        part = np.random.default_rng(seed).choice(sorted(self.names), 12 + seed % 12, replace=False)
        self.find({song: self.names[song] for song in part.tolist()})

    @rule(seed=SEEDS)
    def run_with_a_decision(self, seed):
        self.find(self.names, known=[self.verdict(self.names, seed)])

    @precondition(lambda self: len(set(self.last_names) - {song for pair in self.decided for song in pair}) > 1)
    @rule(seed=SEEDS)
    def decide(self, seed):
        with coversets.Library(self.out) as library:
            library.decide(*self.verdict(self.last_names, seed))
            self.check(library.result(), self.last_names)

    @rule(seed=SEEDS, commits=st.integers(0, 60))
    def kill_a_run(self, seed, commits):
        decided, verdict = self.decided, self.verdict(self.names, seed)
        with coversets.Library(self.out) as library:
            before = library._store.settings.run, library._store.one("SELECT max(number) FROM decisions")
            with killing_after(commits), suppress(KilledError):
                coversets.find(**self.source(self.names), known=[verdict], output=self.out, report=False, top=2)
            if library._store.one("SELECT max(number) FROM decisions") == before[1]:
                assert commits < 4, "a decision was not stored first"
                self.decided = decided
            if library._store.settings.run != before[0]:
                self.check(library.result(), self.names)
            else:
                self.last_names = {}  # The result does not show that decision yet.

    def teardown(self):
        self.names |= {song: f"{song}.npy" for song in range(SIZE) if song not in self.names and self.is_free(song)}
        known = [
            (self.names[a], self.names[b], same) for (a, b), same in self.decided.items() if {a, b} <= set(self.names)
        ]
        fresh = coversets.find(**self.source(self.names), known=known)
        assert set(self.sets_of(self.find(self.names), self.names)) == set(self.sets_of(fresh, self.names))
        with coversets.Library(self.out) as library:
            assert len(library.decisions()) == len(self.decided)
        shutil.rmtree(self.folder)

    def is_free(self, song):
        return f"{song}.npy" not in self.names.values()


@pytest.mark.parametrize("kind", ["chroma", "embeddings", "lists", "matrix"])
def test_any_history_ends_as_a_fresh_run(kind):
    machine = type("History", (History,), {"kind": kind})
    run_state_machine_as_test(machine, settings=settings(max_examples=6, stateful_step_count=16))


def test_any_history_of_the_cascade_ends_as_a_fresh_run(tmp_path, monkeypatch):
    monkeypatch.setattr(Qmax, "all_pairs_up_to", 50)
    monkeypatch.setattr(cascade, "LONG_LIST", 100)
    monkeypatch.setattr(cascade, "SHORT_LIST", 20)
    chromas, random = made_up_chroma(400)[0], np.random.default_rng(0)
    order, options = random.permutation(list(chromas)), {"kind": "chroma", "scorer": "qmax"}
    parts = [*np.split(order, 4), order[::3], order[50:300], order]
    for part, commits in zip(parts, [999, 999, 12, 999, 999, 9, 999], strict=True):
        with killing_after(commits), suppress(KilledError):
            result = coversets.find({name: chromas[name] for name in sorted(part)}, output=tmp_path, **options)
    fresh = coversets.find(dict(sorted(chromas.items())), **options)
    assert "cascade" in fresh.collection.description and len(fresh.sets) > 60
    assert set_measures(result.labels, fresh.labels)["f"] >= 0.99


def test_a_month_of_added_lists_ends_as_a_fresh_run(tmp_path):
    vectors, ids, _ = catalogue(sets=150, lone=450)
    for start in (0, *range(600, 900, 10)):
        stop = max(600, start + 10)
        day = nearest_lists(vectors[:stop], ids[:stop], slice(start, stop))
        result = coversets.find(day, add=True, output=tmp_path, report=False, top=1)
    assert set_measures(result.labels, coversets.find(nearest_lists(vectors, ids)).labels)["f"] >= 0.99
