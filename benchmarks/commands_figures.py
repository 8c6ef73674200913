"""Every command. The name gives the usual size. A matrix of ten times the size has ten times the pairs."""

from functools import partial
from itertools import combinations

import faiss
import numpy as np
import polars as pl
import pytrec_eval
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

import coversets
from benchmarks import essentia_peer
from benchmarks.alterations import RATE, read
from benchmarks.jobs import FRESH, Job, print_jobs
from benchmarks.measure import covers80_audio, run_python
from benchmarks.samples import as_table, louvain_peer, paper_lists, paper_matrix, paper_works
from coversets.audio.synthesis import write_audio
from coversets.experiments.generators import clustered_embeddings

IMPORTS = "Importing our libraries", partial(run_python, "-c", "import av, numba, polars, scipy.sparse, typer")


def linkage_cuts(distances, count):
    tree = linkage(squareform(distances + 1, checks=False), "average")
    return [fcluster(tree, height, "distance") for height in np.linspace(1, 2, count)]


def table_of_linkages(trials):
    """What the table's ten methods would cost on one core if each were SciPy's, with 350 cuts tried on one trial."""
    for size in (500, 445, 900, 845):
        distances = paper_matrix(size)[0]
        for _ in range(10):
            for trial in range(trials):
                linkage_cuts(distances, 1 if trial else 350)


def trec_eval(path, works):
    run, members = {}, pl.DataFrame({"work": works}).with_row_index().cast(pl.String).group_by("work").agg("index")
    for query, _, match, _, score, _ in map(str.split, path.read_text().splitlines()):
        run.setdefault(query, {})[match] = float(score)
    truth = {song: dict.fromkeys(set(songs) - {song}, 1) for songs in members["index"].to_list() for song in songs}
    return pytrec_eval.RelevanceEvaluator(truth, {"map"}).evaluate(run)


def on_scores(folder, scale):
    distances, works = paper_matrix(round(675.2 * scale**0.5))
    np.save(matrix := folder / "matrix.npy", distances)
    pl.DataFrame({"work": works}).with_row_index("id").write_csv(labels := folder / "labels.csv")
    baseline = "SciPy's average linkage", partial(linkage_cuts, distances, 1)
    yield Job("`find`, matrix of 675", ["find", matrix, "-o", FRESH], partial(coversets.find, matrix), *baseline)
    arguments, call = ["tune", matrix, "--labels", labels], partial(coversets.tune, matrix, labels, method="upgma")
    baseline = "The same with 350 cuts", partial(linkage_cuts, distances, 350)
    yield Job("`tune`, `upgma` on it", [*arguments, "--method", "upgma"], call, *baseline)

    graph, works = paper_lists(20_000 * scale, 10)
    as_table(graph).write_parquet(lists := folder / "lists.parquet")
    baseline = "igraph, graph and Louvain", partial(louvain_peer, graph)
    yield Job("`find`, lists of 20,000", ["find", lists, "-o", FRESH], partial(coversets.find, lists), *baseline)
    coversets.find(lists, output=(result := folder / "result"), report=False)
    coversets.export(result, run := folder / "run.trec", format="trec")
    pl.DataFrame({"work": works}).with_row_index("id").write_csv(labels)
    arguments, call = ["evaluate", result, "--labels", labels], partial(coversets.evaluate, result, labels)
    yield Job("`evaluate`, that result", arguments, call, "pytrec_eval", partial(trec_eval, run, works))
    baseline = "pytrec_eval, twice", lambda: [trec_eval(run, works) for _ in range(2)]
    yield Job("`evaluate --against`", [*arguments, "--against", result], partial(call, against=result), *baseline)
    yield from on_a_library(folder, graph, lists, result)


def on_a_library(folder, graph, lists, result):
    """These have no peer, so most stand beside a plain `find` of the same lists."""
    plain, table = ("`find` alone", partial(coversets.find, lists, output=result, report=False)), as_table(graph)
    noise = np.random.default_rng(0).normal(0, 0.05, len(table))
    table.with_columns(pl.col("distance") + noise).write_parquet(other := folder / "other.parquet")
    call = partial(coversets.find, lists, output=folder / "also", also=other, report=False)
    yield Job("`find --also`", ["find", lists, "-o", FRESH, "--also", other, "--no-report"], call, *plain)
    titles = pl.DataFrame({"id": np.arange(graph.size)}).with_columns(title=pl.format("Song {}x", pl.col("id") // 2))
    titles.write_csv(ids := folder / "titles.csv")
    call = partial(coversets.find, lists, output=folder / "tags", ids=ids, tags=True, report=False)
    yield Job("`find --tags`", ["find", lists, "-o", FRESH, "--ids", ids, "--tags", "--no-report"], call, *plain)
    table.tail(len(table) // 100).write_parquet(day := folder / "day.parquet")
    call = partial(coversets.find, day, output=result, add=True, report=False)
    yield Job("`find --add`, 1 %", ["find", day, "-o", result, "--add", "--no-report"], call, *plain)
    pair = coversets.Library(result).members(10)[:2]
    baseline = "Polars reading `ranking.csv`", partial(pl.read_csv, result / "ranking.csv")
    yield Job("`explain`", ["explain", *pair, "--in", result], partial(coversets.explain, *pair, result), *baseline)


def on_embeddings(folder, scale):
    queries, vectors = np.split(
        clustered_embeddings(paper_works(3000 * scale + 200), 256, np.random.default_rng(0)), [200]
    )
    np.save(table := folder / "vectors.npy", vectors)
    np.save(asked := folder / "queries.npy", queries)
    baseline = "FAISS's exact search", partial(faiss.knn, vectors, vectors, 50)
    yield Job("`find`, 3,000 embeddings", ["find", table, "-o", FRESH], partial(coversets.find, table), *baseline)
    coversets.find(table, output=(library := folder / "vectors"), report=False)
    arguments, call = ["search", asked, "--in", library], partial(coversets.search, asked, library)
    yield Job("`search`, 200 among them", arguments, call, baseline[0], partial(faiss.knn, queries, vectors, 50))


def essentia(paths, songs=()):
    """On one core: the files' features, and all pairs of them, or else the pairs with songs that it has already."""
    new = [essentia_peer.features(path) for path in paths]
    return [essentia_peer.qmax(*pair) for pair in ([(new[0], song) for song in songs] or combinations(new, 2))]


def on_audio(folder, scale):
    *paths, query = sorted(covers80_audio().iterdir())[: 2 * scale + 1]
    (listed := folder / "songs.txt").write_text("\n".join(map(str, paths)))
    baseline = "Essentia", partial(essentia, paths)
    yield Job(
        "`find`, 2 recordings",
        ["find", listed, "-o", FRESH, "--no-tags"],
        partial(coversets.find, listed, tags=False),
        *baseline,
    )
    yield Job("`mirex`, the same", ["mirex", listed, listed, FRESH, folder / "mirex.txt"], None, *baseline)
    coversets.find(listed, tags=False, output=(library := folder / "audio"))
    baseline = "Essentia", partial(essentia, [query], list(map(essentia_peer.features, paths)))
    arguments, call = ["search", query, "--in", library], partial(coversets.search, query, library)
    yield Job("`search`, one among them", arguments, call, *baseline)
    write_audio(clip := folder / "clip.flac", read(paths[0])[30 * RATE : 42 * RATE], rate=RATE)
    arguments, call = ["search", clip, "--in", library], partial(coversets.search, clip, library)
    yield Job("`search`, a 12-second clip", arguments, call, *baseline)
    write_audio(concert := folder / "concert.flac", np.concatenate(list(map(read, paths))), rate=RATE)
    arguments, call = ["setlist", concert, "--in", library], partial(coversets.setlist, concert, library)
    yield Job("`setlist`, all of them in one file", arguments, call, "Essentia", partial(essentia, paths))
    pair = [folder / "a.flac", folder / "b.flac"]
    for target, source in zip(pair, paths, strict=False):
        write_audio(target, np.resize(read(source), 120 * scale * RATE), rate=RATE)
    call = partial(coversets.compare, *pair)
    yield Job("`compare`, 2 minutes each", ["compare", *pair], call, "Essentia", partial(essentia, pair))


def jobs(folder, scale):
    for group in (on_scores, on_embeddings, on_audio):
        yield from group(folder, scale)
    baseline = "SciPy's linkage and cuts, per method", partial(table_of_linkages, scale)
    yield Job("`reproduce 2009-table2`, 1 trial", ["reproduce", "2009-table2", "--trials", scale], None, *baseline)
    if scale == 1:
        yield Job("`demo`", ["demo", "-o", FRESH], None, *IMPORTS)
        yield Job("`--help`", ["--help"], None, "Importing Typer", partial(run_python, "-c", "import typer"))


def main(quick):
    print_jobs(jobs, quick)
