"""Train the network that hears the melody, on a made-up band. With no options, this makes the shipped weights."""

import multiprocessing
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

import coversets.audio
from coversets.audio.melody import FOLDING, HEARD, INPUTS, PLACES, TIMES, inputs_of
from coversets.audio.spectrum import pitch_spectrum
from training.band import FRAMES, clip
from training.options import options_and_output

SHIPPED = Path(coversets.audio.__file__).with_name("weights.npz")
DEFAULTS = {"seed": 0, "clips": 9000, "epochs": 5}
WIDTHS, BATCH = (12, 32, 16), 8


def example(seed, index):
    samples, melody = clip(seed, index)
    return inputs_of(pitch_spectrum([samples])[:FRAMES]).astype(np.float16), melody


class Network(torch.nn.Module):
    """Axes are (clips, frames, notes, values). `audio.melody` does the same in NumPy."""

    def __init__(self):
        super().__init__()
        peaks, notes, context = WIDTHS
        self.peaks = torch.nn.Linear(3 * 5 * INPUTS, peaks)
        self.notes = torch.nn.Linear(PLACES.shape[1] * peaks, notes)
        self.register = torch.nn.Parameter(torch.zeros(8, notes))
        self.narrow = torch.nn.Linear(notes, context)
        self.rivals = torch.nn.Linear(notes, context, bias=False)
        self.context = torch.nn.Linear(len(TIMES) * context, context)
        self.answers = torch.nn.Linear(context, 1)
        # A note's register counts only smoothly, so that no key is favoured.
        self.spread = (1 - (torch.linspace(0, 7, len(HEARD))[:, None] - torch.arange(8)).abs()).relu()

    def forward(self, inputs):
        patches = functional.pad(inputs, (0, 0, 1, 1, 1, 1)).unfold(1, 3, 1).unfold(2, 5, 3)
        peaks = self.peaks(patches.permute(0, 1, 2, 4, 5, 3).flatten(3)).relu()
        stacked = functional.pad(peaks, (0, 0, 0, 1)).index_select(2, torch.from_numpy(PLACES.ravel()))
        stacked = stacked.reshape(*peaks.shape[:2], len(HEARD), -1)
        notes = (self.notes(stacked) + self.spread @ self.register).relu()
        narrow = (self.narrow(notes) + self.rivals(notes.amax(dim=2, keepdim=True))).relu()
        padded = functional.pad(narrow, (0, 0, 0, 0, 3, 3))
        around = torch.cat([padded[:, 3 + step : 3 + step + narrow.shape[1]] for step in TIMES], dim=3)
        return self.answers(self.context(around).relu() + narrow)


def loss_of(answers, melody):
    """It goes by pitch class or rest, since an octave makes no difference to a cover."""
    shares = functional.pad(answers[..., 0], (0, 1)).softmax(dim=2)
    by_class = torch.cat([shares[..., :-1] @ torch.from_numpy(FOLDING), shares[..., -1:]], dim=2)
    return -(by_class.gather(2, torch.where(melody > 0, melody % 12, 12)[..., None]) + 1e-3).log().mean()


def train(seed, clips, epochs):
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        examples = pool.map(partial(example, seed), range(clips), 50)
    inputs, melodies = (torch.from_numpy(np.stack(part)) for part in zip(*examples, strict=True))
    torch.manual_seed(seed)
    network = Network()
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.02)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-2, epochs * -(-clips // BATCH), pct_start=0.1)
    for epoch in range(epochs):
        total = 0.0
        for rows in torch.randperm(clips).split(BATCH):
            loss = loss_of(network(inputs[rows].float()), melodies[rows])
            optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
            optimiser.step()
            schedule.step()
            total += loss.item() * len(rows) / clips
        print(f"epoch {epoch + 1}: loss {total:.3f}", flush=True)
    weights = {name: values.detach().numpy() for name, values in network.named_parameters()}
    return weights | {"register": (network.spread @ network.register).detach().numpy()}


def main():
    options, output = options_and_output(__doc__, DEFAULTS, SHIPPED)
    torch.set_flush_denormal(True)
    torch.set_num_threads(2)
    np.savez(output, **train(**options))


if __name__ == "__main__":
    main()
