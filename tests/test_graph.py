import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from coversets.core.collection import Grouping
from coversets.core.graph import Graph
from coversets.core.ranking import ranked_blocks
from coversets.core.scores import MatrixScores


def lists_in(graph):
    pairs = list(zip(graph.matches.tolist(), graph.distances.tolist(), strict=True))
    return [pairs[start:stop] for start, stop in zip(graph.starts, graph.starts[1:], strict=False)]


@given(st.integers(0, 1000), st.sampled_from([3, 60]), st.sampled_from([0, 20, 4000]), st.booleans(), st.integers(1, 5))
def test_lists_are_sorted_and_tidied_as_plain_python_would(seed, size, count, is_grouped, depth):
    random = np.random.default_rng(seed)
    queries, matches = random.integers(size, size=(2, count))
    queries = np.sort(queries) if is_grouped else queries
    distances = random.choice([*range(30), np.nan, np.inf], count)
    least = [{} for _ in range(size)]
    for query, match, distance in zip(queries, matches, distances, strict=True):
        if query != match and distance < least[query].get(match, np.inf):
            least[query][match] = distance
    graph = Graph.from_pairs(size, queries, matches, distances)
    for listed, head, expected in zip(lists_in(graph), lists_in(graph.head(depth)), least, strict=True):
        ordered = sorted(expected.values())
        assert dict(listed) == expected and [distance for _, distance in listed] == ordered
        assert head == [pair for pair in listed if pair[1] <= ordered[:depth][-1]]


@given(st.integers(0, 1000), st.sampled_from([1, 7, 140, 500]), st.sampled_from([1, 3, 100]))
def test_a_ranking_has_the_set_first_and_then_the_nearest(seed, top, sets):
    random = np.random.default_rng(seed)
    distances, labels = random.random((160, 160)), random.integers(sets, size=160).astype(np.int32)
    found = np.concatenate([block.match for block in ranked_blocks(MatrixScores(distances), Grouping(labels), top)])
    expected = np.argsort(distances + (labels[:, None] != labels) + 9 * np.eye(160))[:, : min(top, 159)]
    np.testing.assert_array_equal(found, expected.ravel())
