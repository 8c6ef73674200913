"""Every reader. From Python the reader runs alone, and the command is the cheapest one that uses it."""

import json
from functools import partial

import av
import h5py
import numpy as np
import polars as pl
import scipy.sparse

import coversets
from benchmarks.alterations import RATE, read
from benchmarks.jobs import FRESH, Job, cheapest_find, print_jobs
from benchmarks.measure import covers80_audio
from benchmarks.samples import as_table, paper_lists
from coversets.audio.synthesis import write_audio
from coversets.inputs.labels.works import labels_for
from coversets.inputs.recordings.chroma_files import read_chroma
from coversets.inputs.sources import load


def reader(name, path, baseline, call, kind=None):
    arguments = cheapest_find(path, *(["--kind", kind] if kind else []))
    return Job(name, arguments, partial(load, path, kind=kind), baseline, partial(call, path))


def write_hdf5(path, name, values):
    with h5py.File(path, "w") as file:
        file[name] = values


def read_hdf5(path):
    with h5py.File(path) as file:
        return [dataset[()] for dataset in file.values()]


def read_npz(path):
    return dict(np.load(path))


def cells(separator, **options):
    return partial(pl.read_csv, separator=separator, has_header=False, **options)


def matrices(folder, scale):
    size = round(3162.3 * scale**0.5)
    values = np.random.default_rng(0).random((size, size), np.float32)
    pl.DataFrame(values).write_csv(folder / "m.csv", include_header=False, float_precision=4)
    pl.DataFrame(values).write_parquet(folder / "m.parquet")
    np.save(folder / "m.npy", values)
    np.savez(folder / "m.npz", distances=values)
    write_hdf5(folder / "m.h5", "distances", values)
    peers = {"csv": ("Polars", cells(",")), "parquet": ("Polars", pl.read_parquet), "npy": ("NumPy", np.load)}
    for suffix, peer in (peers | {"npz": ("NumPy", read_npz), "h5": ("h5py", read_hdf5)}).items():
        yield reader(f"Matrix of 3,162, `.{suffix}`", folder / f"m.{suffix}", *peer, "distance")


def lists(folder, scale):
    graph, _ = paper_lists(100_000 * scale, 10)
    named = as_table(graph).with_columns(pl.format("track/{}.flac", end).alias(end) for end in ("query", "match"))
    for ids, frame in (("numbers", as_table(graph)), ("text", named)):
        frame.write_csv(folder / "lists.csv")
        yield reader(f"1 million list rows, `.csv`, ids as {ids}", folder / "lists.csv", "Polars", pl.read_csv)
        frame.write_parquet(path := folder / "lists.parquet")
        yield reader(f"The same, `.parquet`, ids as {ids}", path, "Polars", pl.read_parquet)
    matrix = scipy.sparse.csr_array((graph.distances, graph.matches, graph.starts), (graph.size,) * 2)
    scipy.sparse.save_npz(path := folder / "sparse.npz", matrix)
    yield reader("The same, sparse `.npz`", path, "SciPy", scipy.sparse.load_npz, "distance")
    places = np.minimum(graph.starts[:-1, None] + np.arange(10), graph.starts[1:, None] - 1)
    np.savez(path := folder / "faiss.npz", graph.distances[places], graph.matches[places].astype(np.int64))
    yield reader("The same, from a FAISS search", path, "NumPy", read_npz, "distance")


def campaigns(folder, scale):
    tabs = partial(cells, "\t", infer_schema=False, truncate_ragged_lines=True)
    for title, name, songs, peer in (
        ("TREC run of 20,000 songs", "trec", 20_000 * scale, cells(" ")),
        ("MIREX lists of 20,000 songs", "mirex-sparse", 20_000 * scale, tabs(skip_rows=1)),
        ("MIREX matrix of 1,000", "mirex", round(1000 * scale**0.5), None),
    ):
        graph, _ = paper_lists(songs, 10)
        coversets.find(as_table(graph), output=folder / name, top=10, report=False)
        coversets.export(folder / name, path := folder / f"{name}.txt", format=name)
        yield reader(title, path, "Polars", peer or cells("\t", skip_lines=graph.size + 2))


def embeddings(folder, scale):
    vectors = np.random.default_rng(0).standard_normal((2000 * scale, 256), np.float32)
    pl.DataFrame(vectors).with_row_index("id").write_csv(path := folder / "vectors.csv")
    yield reader("2,000 embeddings, `.csv`", path, "Polars", pl.read_csv)
    pl.DataFrame({"vector": vectors}).with_row_index("id").write_parquet(path := folder / "vectors.parquet")
    yield reader("The same, `.parquet`", path, "Polars", pl.read_parquet)
    (path := folder / "vectors").mkdir()
    for row, vector in enumerate(vectors):
        np.save(path / f"{row}.npy", vector)
    yield reader("The same, a file each", path, "NumPy", lambda path: [np.load(file) for file in path.iterdir()])


def each_file(read_file, folder):
    return [read_file(file) for file in folder.iterdir()]


def chroma(folder, scale):
    random = np.random.default_rng(0)
    forms = {
        "npy": (np.save, "NumPy", np.load),
        "h5": (lambda path, frames: write_hdf5(path, "hpcp", frames), "h5py", read_hdf5),
        "csv": (partial(np.savetxt, fmt="%.4f", delimiter=","), "Polars", cells(",")),
    }
    for suffix, (write, baseline, peer) in forms.items():
        (path := folder / f"chroma-{suffix}").mkdir()
        for song in range(20 * scale):
            write(path / f"{song}.{suffix}", random.random((4000, 12), np.float32) ** 4)
        arguments, call = cheapest_find(path, "--scorer", "qmax"), partial(each_file, read_chroma, path)
        yield Job(f"Chroma of 20 songs, `.{suffix}`", arguments, call, baseline, partial(each_file, peer, path))


def decode(path):
    with av.open(str(path)) as container:
        return sum(frame.samples for frame in container.decode(audio=0))


def audio(folder, scale):
    sound = np.resize(read(min(covers80_audio().iterdir())), 60 * scale * RATE).repeat(4)
    for suffix in ("mp3", "flac", "m4a", "wav"):
        write_audio(path := folder / f"song.{suffix}", sound, rate=4 * RATE)
        arguments, call = ["find", path, "-o", FRESH, "--no-report", "--no-tags"], partial(coversets.chroma, path)
        yield Job(f"A minute of `.{suffix}` to chroma", arguments, call, "PyAV decoding", partial(decode, path))


def labels(folder, scale):
    graph, works = paper_lists(10_000 * scale, 3)
    table = pl.DataFrame({"work": works}).with_row_index("row").with_columns(id=pl.format("{}-{}", "work", "row"))
    ids = table["id"]
    coversets.find(as_table(graph), ids=ids, output=(result := folder / "labelled"), top=3, report=False)
    by_work = table.group_by("work").agg("id").rows()
    texts = {
        "`id,work`": table.select("id", "work").write_csv(),
        "SHS100K": table.select("work", "row").write_csv(include_header=False, separator="\t"),
        "qrels": "".join(f"{names[0]} 0 {name} 1\n" for _, names in by_work for name in names),
        "SecondHandSongs": "".join(
            f"%{work}\n" + "".join(f"{name}<SEP>a<SEP>1\n" for name in names) for work, names in by_work
        ),
        "covers80 list": "".join(f"{work}/{name}\n" for work, names in by_work for name in names),
        "Da-TACOS": json.dumps({work: {name: {} for name in names} for work, names in by_work}),
        "Discogs-VI": json.dumps({work: [{"version_id": name} for name in names] for work, names in by_work}),
    }
    for name, text in texts.items():
        (path := folder / "labels.txt").write_text(text)
        arguments, call = ["evaluate", result, "--labels", path], partial(labels_for, ids, path)
        yield Job(
            f"10,000 labels, {name}",
            arguments,
            call,
            "Polars joining a table",
            partial(joined, ids, texts["`id,work`"]),
        )


def joined(ids, text):
    return ids.to_frame().join(pl.read_csv(text.encode(), infer_schema=False), "id", maintain_order="left")


def jobs(folder, scale):
    for group in (matrices, lists, campaigns, embeddings, chroma, audio, labels):
        yield from group(folder, scale)


def main(quick):
    print_jobs(jobs, quick)
