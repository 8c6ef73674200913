"""Made-up collections, and the peer for lists, which several benchmarks use."""

import time

import igraph
import numpy as np
import polars as pl

from coversets.experiments.generators import Setup, draw_works, noisy_distances, noisy_lists
from coversets.methods.communities import weight_of

_MEAN_SET_SIZE = 3.5415


def paper_works(size):
    """About this many songs, half of them lone and the rest in sets of variable size."""
    return draw_works(Setup(round(size / 2 / _MEAN_SET_SIZE), None, size // 2), np.random.default_rng(size))


def paper_lists(size, depth):
    """A graph with the papers' noise at sigma 0.14, and the works."""
    works = paper_works(size)
    return noisy_lists(works, 0.14, depth, np.random.default_rng(size + 1)), works


def as_table(graph):
    return pl.DataFrame({"query": graph.queries, "match": graph.matches, "distance": graph.distances})


def paper_matrix(size):
    """Distances with the papers' noise at sigma 0.25, in sets of seven, and the works."""
    random = np.random.default_rng(size)
    works = draw_works(Setup(size // 7, 7, size % 7), random)
    return noisy_distances(works, 0.25, random), works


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
