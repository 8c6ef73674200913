"""One pair and the whole of covers80, beside Essentia."""

import json
import tempfile
from pathlib import Path

import numpy as np

import coversets
from benchmarks import essentia_peer
from benchmarks.measure import best_of, covers80_audio, data_folder, print_table, run_coversets, run_python

SCORERS = {"default": [], "`--scorer qmax`": ["--scorer", "qmax"]}


def main(quick):
    folder, labels = covers80_audio(), data_folder() / "covers80/labels.csv"
    paths = sorted(folder.iterdir())
    a, b = [chroma[:500] for chroma in map(coversets.chroma, paths[:12]) if len(chroma) >= 500][:2]
    theirs, ours = best_of(lambda: essentia_peer.qmax(a, b)), best_of(lambda: coversets.qmax(a, b), 5, 500)
    print_table(["500 by 500 frames, one core", "ms", "Times as fast"], [
        ["Essentia", theirs * 1000, 1], ["`coversets.qmax`", ours * 1000, round(theirs / ours)],
    ])  # fmt: skip

    with tempfile.TemporaryDirectory() as scratch:
        matrix = Path(scratch, "essentia.npy")
        peer = run_python("-m", "benchmarks.essentia_peer", folder, matrix, 40 if quick else 1)
        seconds = json.loads(peer.output.splitlines()[-1])["seconds"]
        peer_map = (
            None if quick else coversets.evaluate(np.load(matrix), labels, ids=[path.name for path in paths])["map"]
        )
        name = "Essentia, from one pair in 40" if quick else "Essentia"
        rows = [[name, f"{seconds:.0f}", 1, round(peer.mebibytes), peer_map, None]]
        for index, (name, options) in enumerate(SCORERS.items()):
            run_coversets("find", *paths[:8], "--no-tags", "-o", Path(scratch, f"warm{index}"), *options)
            run = run_coversets("find", folder, "--no-tags", "-o", result := Path(scratch, str(index)), *options)
            measures = coversets.evaluate(result, labels)
            rows.append(
                [
                    name,
                    f"{run.seconds:.1f}",
                    round(seconds / run.seconds),
                    round(run.mebibytes),
                    measures["map"],
                    measures["f"],
                ]
            )
        again, quiet = (
            run_coversets("find", folder, "--no-tags", "-o", Path(scratch, name), *options)
            for name, options in (("0", []), ("quiet", ["--no-report"]))
        )
        for name, run in (("default, `--no-report`", quiet), ("default, again with nothing changed", again)):
            rows.append([name, f"{run.seconds:.1f}", round(seconds / run.seconds), round(run.mebibytes), None, None])
        print_table(["covers80, whole command", "Seconds", "Times as fast", "Peak MiB", "MAP", "F"], rows)
