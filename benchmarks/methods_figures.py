"""Every method's speed beside a dense eigendecomposition, and modularity beside igraph."""

import time

import igraph
import numpy as np

import coversets
from benchmarks.measure import best_of, print_table
from coversets.experiments.generators import Setup, draw_works, noisy_distances, noisy_lists
from coversets.methods.network import Modularity, weight_of
from coversets.methods.registry import METHODS
from coversets.scores import ListScores


def paper_lists(size, depth):
    """The papers' noise at sigma 0.14, with sets of variable size and half of the songs lone."""
    random = np.random.default_rng(size)
    works = draw_works(Setup(round(size / 2 / 3.5415), None, size // 2), random)
    return noisy_lists(works, 0.14, depth, random), works


def louvain_peer(graph):
    """igraph's 3-nearest graph, the seconds of its Louvain step alone, and the modularity that it reaches."""
    near = graph.head(3)
    peer = igraph.Graph(
        graph.size,
        np.stack([near.queries, near.matches], axis=1),
        edge_attrs={"weight": weight_of(near.distances).tolist()},
    )
    peer.simplify(combine_edges="max")
    began = time.perf_counter()
    found = peer.community_multilevel("weight")
    return peer, time.perf_counter() - began, found.modularity


def main(quick):
    times = {}
    for sets in (30, 305):
        random = np.random.default_rng(0)
        distances = noisy_distances(draw_works(Setup(sets, 7, 0), random), 0.25, random)
        times.setdefault("one eigendecomposition", []).append(
            best_of(lambda distances=distances: np.linalg.eigh(distances), 2)
        )
        for name in METHODS:
            times.setdefault(name, []).append(
                best_of(
                    lambda name=name, distances=distances: coversets.find(distances, kind="distance", method=name), 1
                )
            )
    peer = times["one eigendecomposition"][1]
    print_table(
        ["`coversets.find`", "210 songs, s", "2,135 songs, s", "Eigendecompositions"],
        ([name, *both, f"{both[1] / peer:.1f}"] for name, both in times.items()),
    )

    graph, _ = paper_lists(size := 100_000 if quick else 1_000_000, 3)
    peer, seconds, modularity = louvain_peer(graph)
    method = Modularity(ListScores(graph))
    ours = best_of(lambda: method.group(threshold=np.inf), 1)
    reached = peer.modularity(method.group(threshold=np.inf).labels.tolist(), "weight")
    print_table([f"Louvain, {size:,} songs", "Seconds", "Times as fast", "Modularity"], [
        ["igraph", f"{seconds:.1f}", 1, f"{modularity:.4f}"],
        ["coversets, building the network too", f"{ours:.1f}", f"{seconds / ours:.1f}", f"{reached:.4f}"],
    ])  # fmt: skip
