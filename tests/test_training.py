"""Both training scripts, on a little material. They need the extra `train`."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import coversets
from coversets.linking import network
from tests.conftest import planted

pytest.importorskip("torch")


def train(script, *options):
    command = [sys.executable, "-m", f"training.{script}", *map(str, options)]
    return subprocess.run(command, cwd=Path(__file__).parent.parent, capture_output=True, text=True, check=False)


def test_a_short_training_gives_a_link_model_that_works(tmp_path, monkeypatch):
    trial = train("link_model", "--collections", 120, "--epochs", 20, "--output", tmp_path / "trial.npz")
    assert trial.returncode == 0, trial.stderr
    with (tmp_path / "trial.npz").open("rb") as file:
        weights = network.read_weights(file)
    monkeypatch.setattr(network, "_shipped", lambda: weights)
    distances, works = planted(30, 3, 60, 0.1)
    assert coversets.evaluate(coversets.find(distances), works)["f"] > 0.9


def test_the_melody_model_learns_and_has_the_shipped_shapes(tmp_path):
    trial = train("melody_model", "--clips", 32, "--epochs", 4, "--output", tmp_path / "trial.npz")
    losses = [float(line.split()[-1]) for line in trial.stdout.splitlines()]
    assert len(losses) == 4 and losses[-1] < losses[0], trial.stderr
    shipped = np.load(Path(coversets.__file__).with_name("audio") / "weights.npz")
    made = np.load(tmp_path / "trial.npz")
    assert {name: made[name].shape for name in made} == {name: shipped[name].shape for name in shipped}


def test_a_trial_may_not_replace_the_shipped_weights():
    assert "an --output of its own" in train("link_model", "--collections", 5).stderr
