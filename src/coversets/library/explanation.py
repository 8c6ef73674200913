"""Why two songs of a saved result are in one set, or are not."""

import heapq
import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import polars as pl

from coversets.core.evidence import COMPOSER, NEIGHBOURS, SCORE, SOUND, TITLE, WORDS, log_odds_of
from coversets.library.saved import SavedRun

_REASONS = {
    "work": (True, "they have one work id"),
    "isrc": (True, "they have one ISRC, so they are one recording"),
    "copy": (True, "they are copies of one recording"),
}
_PLAIN_DETAILS = {
    (TITLE, False): "their titles differ",
    (COMPOSER, True): "they have a composer in common",
    (COMPOSER, False): "their composers differ",
    (WORDS, True): "they share a few words",
    (WORDS, False): "both were heard well, and they share no phrase",
}
_OF_A_SYSTEM = "what this system adds"


@dataclass(frozen=True)
class Evidence:
    """`weight` is in log odds that the two are one song. It is None for what settles the matter, or is not weighed."""

    name: str
    weight: float | None
    detail: str


@dataclass(frozen=True)
class Link:
    a: str | int
    b: str | int
    probability: float | None


@dataclass(frozen=True)
class Explanation:
    """`path` is the likeliest chain of links from `a` to `b` in their set. Some methods have no probability."""

    a: str | int
    b: str | int
    same_set: bool
    probability: float | None
    evidence: list[Evidence]
    path: list[Link]


def explanation(saved: SavedRun, a: int, b: int) -> Explanation:
    """Explain the pair of these rows."""
    songs = saved.songs(np.array([a, b]))
    same_set = songs["set"][0] is not None and songs["set"][0] == songs["set"][1]
    members = np.concatenate([[a, b], *map(saved.members, songs["set"].drop_nulls().unique())])
    settled = _settled_pairs(saved, members)
    steps = _likeliest_chain(saved, np.unique(members), a, b, settled) if same_set else []
    set_of = dict(zip(members.tolist(), saved.songs(members)["set"], strict=True))
    joined = [(x, y) for (x, y), (same, _) in settled.items() if same and set_of[x] and set_of[x] == set_of[y]]
    ours, theirs = _joined_to(a, joined), _joined_to(b, joined)
    evidence, probability = _weighed(saved, *(({a}, {b}) if b in ours else (ours, theirs)), a, b)
    if (verdict := settled.get((min(a, b), max(a, b)))) and verdict[0] == same_set:
        evidence, probability = [verdict[1], *evidence], float(verdict[0])
    elif b in ours:
        evidence, probability = [Evidence("chain", None, "each link of the path is settled"), *evidence], 1.0
    elif not same_set and any(not same and {*pair} & ours and {*pair} & theirs for pair, (same, _) in settled.items()):
        evidence, probability = [Evidence("chain", None, "they are one with songs that differ"), *evidence], 0.0
    elif probability is None:  # As in the ranking.
        probability = float(np.prod(songs["confidence"].to_numpy())) if same_set else 0.0
        if same_set and "links" in saved:
            weight = round(float(log_odds_of(np.array([probability]), np.float64)[0]), 3)
            evidence.append(Evidence(NEIGHBOURS, weight, "each has links to the rest of their set"))
    evidence[:0] = _holdings(saved, a, b)
    has_links = "links" in saved
    ids = saved.take("songs", np.array([a, *(end for _, end, _ in steps)]))["id"]
    path = [
        Link(ids[place], ids[place + 1], round(strength, 6) if has_links else None)
        for place, (_, _, strength) in enumerate(steps)
    ]
    shown = round(probability, 6) if has_links else None
    return Explanation(songs["id"][0], songs["id"][1], same_set, shown, evidence, path)


def _holdings(saved: SavedRun, a: int, b: int) -> list[Evidence]:
    held = saved.read("held").rows() if "held" in saved else []
    return [
        Evidence("medley", None, f"{name} holds several songs, so it is a version of none{place}")
        for name, song, other in (("A", a, b), ("B", b, a))
        if (spans := {each[3]: each[1:3] for each in held if each[0] == song})
        for place in [": this one from {:.0f} to {:.0f} s".format(*spans[other]) if other in spans else ""]
    ]


def _joined_to(song: int, pairs: list[tuple[int, int]]) -> set[int]:
    """The songs that a chain of these pairs joins to this one."""
    found, count = {song}, 0
    while len(found) > count:
        count = len(found)
        found.update(*(pair for pair in pairs if found.intersection(pair)))
    return found


def _settled_pairs(saved: SavedRun, songs: np.ndarray) -> dict[tuple[int, int], tuple[bool, Evidence]]:
    """The pairs of these songs that are not left to the scores, by their rows in order. The user's word stands."""
    inside = set(songs.tolist())
    settled = {
        (min(a, b), max(a, b)): (_REASONS[reason][0], Evidence(reason, None, _REASONS[reason][1]))
        for a, b, reason in saved.read("inferred").filter(pl.col("a").is_in(inside), pl.col("b").is_in(inside)).rows()
    }
    for _, a, b, same in saved.decisions_in_force():
        settled[a, b] = (
            same,
            Evidence("decision", None, f"you decided that they are {'one song' if same else 'different'}"),
        )
    return {pair: verdict for pair, verdict in settled.items() if inside.issuperset(pair)}


def _weighed(saved: SavedRun, ours: set[int], theirs: set[int], a: int, b: int) -> tuple[list[Evidence], float | None]:
    """The evidence of the best link between two groups that are each one song, and its probability."""
    if "links" not in saved:
        return [Evidence(SCORE, None, _standing(saved, a, b))], None
    starts, links = saved.take_groups("links", songs := np.array(sorted(ours)))
    if not len(slots := np.flatnonzero(np.isin(links["match"].to_numpy(), list(theirs)))):
        return [Evidence(SOUND if SOUND in links else SCORE, 0.0, _standing(saved, a, b))], None
    slot = int(slots[links["probability"].to_numpy()[slots].argmax()])
    weights = links.row(slot, named=True)
    ends, probability = (
        (int(songs[starts.searchsorted(slot, "right") - 1]), weights.pop("match")),
        weights.pop("probability"),
    )
    detail, total = _standing(saved, *ends), float(log_odds_of(np.array([probability]), np.float64)[0])
    if ends != (a, b):
        detail = "by {} and {}: ".format(*saved.take("songs", np.array(ends))["id"]) + detail
    details = {SCORE: detail, SOUND: detail} | _notes(saved, ours, theirs) | dict.fromkeys(saved.run.also, _OF_A_SYSTEM)
    evidence = [
        Evidence(name, round(weight, 3), details.get(name) or _PLAIN_DETAILS.get((name, weight > 0), _OF_A_SYSTEM))
        for name, weight in (weights or {SCORE: total}).items()
        if weight or name in (SCORE, SOUND, *saved.run.also)
    ]
    if weights:
        rest = round(total - sum(weights.values()), 3)
        evidence.append(Evidence(NEIGHBOURS, rest, "what the songs around them, and the whole collection, add"))
    return evidence, probability


def _notes(saved: SavedRun, ours: set[int], theirs: set[int]) -> dict[str, str]:
    """What two groups of songs share, by the name of that evidence."""
    if "notes" not in saved:
        return {}
    notes = pl.concat(saved.matching("notes", song) for song in ours | theirs)
    return dict(
        notes.filter(pl.col("a").is_in(ours) == pl.col("b").is_in(theirs), pl.col("b").is_in(ours | theirs))[
            "name", "detail"
        ].rows()
    )


def _standing(saved: SavedRun, a: int, b: int) -> str:
    """The pair's score, and its place in each song's list, in words."""
    scores, places = [], []
    for song, other, name in ((a, b, "A"), (b, a, "B")):
        listed = saved.take_groups("lists", np.array([song]))[1]
        if len(found := listed.filter(match=other)["distance"]):
            scores.append(found[0])
            rank = 1 + int((listed["distance"] < found[0]).sum())
            places += [f"number {rank} in {name}'s list"] if rank <= (saved.run.depth or rank) else []
    if not scores:
        return "neither is among the other's nearest"
    top = saved.run.top_similarity
    score = f"distance {scores[0]:.4g}" if top is None else f"similarity {top - scores[0]:.4g}"
    return ", ".join([score, *places])


def _likeliest_chain(
    saved: SavedRun, members: np.ndarray, a: int, b: int, settled: dict[tuple[int, int], tuple[bool, Evidence]]
) -> list[tuple[int, int, float]]:
    """Dijkstra's path within a set. With no probabilities, a link is the stronger the earlier it is in a list."""
    starts, table = saved.take_groups("links" if "links" in saved else "lists", members)
    owners, matches = np.repeat(members, np.diff(starts)), table["match"].to_numpy()
    places = np.arange(len(table)) - np.repeat(starts[:-1], np.diff(starts))
    strengths = table["probability"].to_numpy() if "links" in saved else 1 / (2 + places)
    is_inside, inside = np.isin(matches, members), set(members.tolist())
    edges = list(zip(*(array[is_inside].tolist() for array in (owners, matches, strengths)), strict=True))
    edges = [edge for edge in edges if (min(edge[:2]), max(edge[:2])) not in settled]
    edges += [(*pair, 1.0) for pair, (same, _) in settled.items() if same and inside.issuperset(pair)]
    around = defaultdict(list)
    for first, second, strength in edges:
        around[first].append((second, strength))
        around[second].append((first, strength))
    waiting, steps = [(0.0, 0, b, b, 1.0)], dict[int, tuple[int, float]]()
    while waiting and a not in steps:
        cost, length, song, onward, strength = heapq.heappop(waiting)
        if song not in steps:
            steps[song] = onward, strength
            for other, strength in around[song]:
                heapq.heappush(waiting, (cost - math.log(strength or 1e-30), length + 1, other, song, strength))
    chain = []
    while a in steps and a != b:
        chain.append((a, *steps[a]))
        a = steps[a][0]
    return chain
