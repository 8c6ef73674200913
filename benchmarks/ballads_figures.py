"""Unrelated pop ballads, all on one piano: POP909's arrangements, played by FluidSynth with its default sound font."""

import subprocess
import tempfile
from pathlib import Path

import coversets
from benchmarks.measure import data_folder, print_table
from coversets.matching.scorers import SCORERS
from coversets.runtime import tasks


def render(midi, folder):
    subprocess.run(["fluidsynth", "-ni", "-q", "-r", "22050", "-F", folder / f"{midi.stem}.flac", midi], check=True)


def main(quick):
    pieces = sorted((data_folder() / "pop909/midi").glob("*.mid"))[: 100 if quick else None]
    with tempfile.TemporaryDirectory() as name:
        tasks.fill(render, pieces, Path(name))
        result = coversets.find(name, tags=False)
    chances = SCORERS["auto"].probability(result.ranking(len(pieces))["distance"].to_numpy())  # As `compare` has them.
    print_table(
        ["Songs", "`compare` says yes", "At 0.9 or more", "Sets of `find`"],
        [[len(result.ids), f"{(chances >= 0.5).mean():.2%}", f"{(chances >= 0.9).mean():.2%}", len(result.sets)]],
    )
