"""Why two songs of a saved result are in one set, or are not."""

import heapq
import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import polars as pl

from coversets.core.evidence import SCORE, inferred_probabilities, log_odds_of
from coversets.library.saved import SavedRun

_REASONS = {
    "presumed": (True, "they were given as one song for this run, as by a shared work id"),
    "copy": (True, "they are copies of one recording"),
    "medley": (False, "a third song matches each of them in a different stretch"),
}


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
    songs, settled = saved.songs(np.array([a, b])), _settled_pairs(saved)
    same_set = songs["set"][0] is not None and songs["set"][0] == songs["set"][1]
    steps = _likeliest_chain(saved, saved.members(songs["set"][0]), a, b, settled) if same_set else []
    evidence, probability = _weighed(saved, a, b)
    if (verdict := settled.get((min(a, b), max(a, b)))) and verdict[0] == same_set:
        evidence, probability = [verdict[1], *evidence], float(verdict[0])
    elif steps and all(strength == 1 for _, _, strength in steps):
        evidence, probability = [Evidence("chain", None, "each link of the path is settled"), *evidence], 1.0
    elif probability is None:  # As in the ranking.
        probability = float(np.prod(songs["confidence"].to_numpy())) if same_set else 0.0
    has_links = "links" in saved
    ids = saved.take("songs", np.array([a, *(end for _, end, _ in steps)]))["id"]
    path = [
        Link(ids[place], ids[place + 1], round(strength, 6) if has_links else None)
        for place, (_, _, strength) in enumerate(steps)
    ]
    return Explanation(
        songs["id"][0], songs["id"][1], same_set, round(probability, 6) if has_links else None, evidence, path
    )


def _settled_pairs(saved: SavedRun) -> dict[tuple[int, int], tuple[bool, Evidence]]:
    """The pairs that are not left to the scores, by their rows in order. The user's word comes last, and stands."""
    settled = {
        (min(a, b), max(a, b)): (_REASONS[reason][0], Evidence(reason, None, _REASONS[reason][1]))
        for a, b, reason in saved.read("inferred").rows()
    }
    for _, a, b, same in saved.decisions_in_force():
        settled[a, b] = (
            same,
            Evidence("decision", None, f"you decided that they are {'one song' if same else 'different'}"),
        )
    return settled


def _weighed(saved: SavedRun, a: int, b: int) -> tuple[list[Evidence], float | None]:
    """The pair's evidence, and what it adds up to if the pair was a candidate."""
    detail = _standing(saved, a, b)
    link = saved.take_groups("links", np.array([a]))[1].filter(match=b) if "links" in saved else None
    if link is None or link.is_empty():
        return [Evidence(SCORE, None if link is None else 0.0, detail)], None
    probability, pieces = _probabilities(link), link.drop("match", "probability").to_dict()
    weights = {name: float(piece[0]) for name, piece in pieces.items()} or {SCORE: float(log_odds_of(probability)[0])}
    evidence = [Evidence(name, round(weight, 3), detail) for name, weight in weights.items()]
    if pieces and probability[0] == link["probability"][0]:
        rest = math.log(probability[0] / (1 - probability[0])) - sum(weights.values())
        evidence.append(
            Evidence("neighbours", round(rest, 3), "what the songs around them, and the whole collection, add")
        )
    return evidence, float(probability[0])


def _probabilities(links: pl.DataFrame) -> np.ndarray:
    pieces = (column.to_numpy() for column in links.drop("match", "probability"))
    return inferred_probabilities(links["probability"].to_numpy(), pieces)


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
    strengths = _probabilities(table) if "links" in saved else 1 / (2 + places)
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
