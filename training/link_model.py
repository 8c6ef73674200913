"""Train the link model on simulated collections. With no options, this makes the shipped weights."""

import multiprocessing
from pathlib import Path

import numpy as np
import torch

import coversets.linking
from coversets.core.graph import owners
from coversets.linking.network import ROUNDS, Ensemble, Network, write_weights
from coversets.linking.preparation import prepare
from coversets.linking.rounds import Rounds
from coversets.runtime import tasks
from training.options import options_and_output
from training.simulator import collection

SHIPPED = Path(coversets.linking.__file__).with_name("weights.npz")
DEFAULTS = {"seed": 0, "collections": 30_000, "epochs": 3}
HIDDEN, SEEDS, PAIRS_PER_COLLECTION, SHARDS, BATCH = (80, 40), 4, 110, 2, 1024


def prepared(seed, index):
    """A collection as the product would see it, and whether each of its slots is a cover."""
    scores, works = collection(seed, index)
    ready = prepare(scores)
    if ready.chance is None:
        return None
    rounds, works = Rounds(ready.graph, ready.chance, ready.log_odds), works[ready.rows]
    return (rounds, works[owners(rounds.pairs.starts)] == works[rounds.pairs.other]) if len(rounds.belief) else None


def sample(random, rounds, truth):
    """Features, figures, answers and weights of some pairs: doubtful ones more often, at a lower weight."""
    pairs, belief, size = rounds.pairs, rounds.belief, len(rounds.songs)
    if belief.any():
        interest = np.sqrt(np.abs(truth - belief)) + 2 * belief * (1 - belief) + 0.01
    else:
        interest = np.where(truth, 0.5, 0.02 + 1 / np.minimum(pairs.surprise_rank, pairs.surprise_rank[pairs.twin]))
    importance = min(1.0, np.sqrt(size / 60)) * max(1.0, np.log10(size) - 1.5) ** 2
    odds = np.minimum(1, interest * (2 * PAIRS_PER_COLLECTION * max(1, importance) / interest.sum()))
    wanted = random.random(len(odds)) < odds
    parts = [rounds.seen.features(block, wanted) for block in rounds.blocks]
    slots, features = (np.concatenate(part) for part in zip(*parts, strict=True))
    # Collections with many covers weigh less a pair. To go by the answers alone would bias the probabilities.
    covers = (belief.sum() + min(truth.sum(), belief.sum())) / 2 if belief.any() else truth.sum()
    weights = importance / odds[slots] / (size + np.sqrt(size * covers))
    return features, rounds.summary(), truth[slots], weights.astype(np.float32)


def serve(pipe, seed, indices):
    """Hold a share of the collections. Send samples, receive a round's networks, apply them, and repeat."""
    with tasks.using(1):
        held = [item for index in indices if (item := prepared(seed, index))]
        random = np.random.default_rng([seed, indices[0], 2])
        for number in range(ROUNDS):
            pipe.send([sample(random, *item) for item in held])
            if number < ROUNDS - 1:
                ensemble = pipe.recv()
                for rounds, _ in held:
                    rounds.advance(ensemble)


def layer(inputs, outputs):
    """Weights and a bias for each seed."""
    shapes = (SEEDS, inputs, outputs), (SEEDS, 1, outputs)
    return [((2 * torch.rand(shape) - 1) / inputs**0.5).requires_grad_() for shape in shapes]


def fit(samples, epochs):
    """One round's networks, trained side by side, and their last loss."""
    pair_parts, summaries, answers, weights = zip(*samples, strict=True)
    source = torch.from_numpy(np.repeat(np.arange(len(samples)), [len(part) for part in answers]))
    pairs = torch.from_numpy(np.concatenate(pair_parts))
    figures = torch.tensor([list(map(float, summary.values())) for summary in summaries])
    answers, weights = (torch.from_numpy(np.concatenate(part)).float() for part in (answers, weights))
    weights /= weights.mean()
    scales = [(table.mean(0), table.std(0).clamp(min=0.05)) for table in (pairs, figures)]
    for table, (mean, deviation) in zip((pairs, figures), scales, strict=True):
        table.sub_(mean).div_(deviation)

    first, second, last = layer(pairs.shape[1] + figures.shape[1], HIDDEN[0]), layer(*HIDDEN), layer(HIDDEN[1], 1)
    parameters = [*first, *second, *last]
    optimiser = torch.optim.AdamW(parameters, weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 7e-3, epochs * -(-len(pairs) // BATCH), pct_start=0.1)
    # Noise on a collection's figures keeps the networks from telling the collections apart by them.
    jitter = 0.25 * torch.randn(32 * BATCH, figures.shape[1])
    for _ in range(epochs):
        total = 0.0
        for rows in torch.randperm(len(pairs)).split(BATCH):
            start = int(torch.randint(31 * BATCH, ()))
            noisy = figures.index_select(0, source[rows]) + jitter[start : start + len(rows)]
            hidden = torch.cat([pairs.index_select(0, rows), noisy], dim=1).expand(SEEDS, -1, -1)
            for weight, bias in (first, second):
                hidden = torch.baddbmm(bias, hidden, weight).relu_()
            log_odds = torch.baddbmm(last[1], hidden, last[0])[:, :, 0]
            loss = torch.nn.functional.binary_cross_entropy_with_logits(
                log_odds, answers[rows].expand(SEEDS, -1), weights[rows]
            )
            optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(parameters, 0.25)
            optimiser.step()
            schedule.step()
            total += loss.item() * len(rows)

    mean, deviation = (torch.cat(part) for part in zip(*scales, strict=True))
    networks = []
    for seed in range(SEEDS):
        unscaled = first[0][seed] / deviation[:, None]
        arrays = [*unscaled.split([pairs.shape[1], figures.shape[1]]), first[1][seed, 0] - mean @ unscaled]
        arrays += [second[0][seed], second[1][seed, 0], last[0][seed, :, 0], last[1][seed, 0]]
        networks.append(Network(*(array.detach().contiguous().numpy() for array in arrays)))
    return Ensemble(networks, list(summaries[0])), total / len(pairs)


def train(seed, collections, epochs):
    """Each round's networks."""
    torch.manual_seed(seed)
    pipes, context = [], multiprocessing.get_context("spawn")
    for indices in np.array_split(np.arange(collections), SHARDS):
        ours, theirs = context.Pipe()
        context.Process(target=serve, args=(theirs, seed, indices.tolist()), daemon=True).start()
        theirs.close()
        pipes.append(ours)
    for number in range(ROUNDS):
        ensemble, loss = fit([item for pipe in pipes for item in pipe.recv()], epochs)
        print(f"round {number + 1}: loss {loss:.4f}", flush=True)
        for pipe in pipes if number < ROUNDS - 1 else []:
            pipe.send(ensemble)
        yield ensemble


def main():
    options, output = options_and_output(__doc__, DEFAULTS, SHIPPED)
    torch.set_flush_denormal(True)
    torch.set_num_threads(SHARDS)
    ensembles = list(train(**options))
    with output.open("wb") as file:
        write_weights(file, ensembles)


if __name__ == "__main__":
    main()
