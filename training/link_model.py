"""Train the link model on simulated collections: `python -m training.link_model`."""

import argparse
import multiprocessing
from pathlib import Path

import numpy as np
import torch

import coversets.linking
from coversets.core.collection import Known
from coversets.core.graph import owners
from coversets.linking.hubs import without_hubs
from coversets.linking.network import MODELS, ROUNDS, Network
from coversets.linking.pair_features import pair_features
from coversets.linking.rounds import Rounds
from coversets.linking.surprise import DEPTH, fit_chance
from coversets.runtime import tasks
from training.simulator import WORLDS, collection

WEIGHTS = Path(coversets.linking.__file__).with_name("weights.npz")
HIDDEN, PAIRS_PER_COLLECTION, SHARDS = (96, 48), 350, 2
MOSTLY_LONE_WEIGHT = 2.25  # Most real collections are, and a false set costs more than a missed one.


def some_known_pairs(random, graph, works):
    """One user in ten has reviewed some of the nearest pairs."""
    first = graph.head(3)
    chosen = random.random(len(first.matches)) < (random.random() < 0.1) * random.uniform(0, 0.1)
    pairs = np.unique(np.sort(np.stack([first.queries, first.matches], axis=1)[chosen]), axis=0)
    same = works[pairs[:, 0]] == works[pairs[:, 1]]
    return Known(pairs[same], pairs[~same])


def prepared(world, seed, index):
    scores, works = collection(seed, index, world)
    graph = without_hubs(scores, DEPTH).nearest(DEPTH)
    if (chance := fit_chance(graph)) is None:
        return None
    rounds = Rounds(graph, chance, some_known_pairs(np.random.default_rng([seed, index, 1]), graph, works))
    return (rounds, works[owners(rounds.pairs.starts)] == works[rounds.pairs.other]) if len(rounds.belief) else None


def sample(random, rounds, truth):
    """Features, answers and weights of some pairs: doubtful ones more often, at a lower weight."""
    pairs, belief, size = rounds.pairs, rounds.belief, len(rounds.songs)
    if belief.any():
        interest = np.sqrt(np.abs(truth - belief)) + 2 * belief * (1 - belief) + 0.01
    else:
        interest = np.where(truth, 0.5, 0.02 + 1 / np.minimum(pairs.surprise_rank, pairs.surprise_rank[pairs.twin]))
    importance = min(1.0, np.sqrt(size / 60)) * max(1.0, np.log10(size) - 1.5) ** 2
    odds = np.minimum(1, interest * (2 * PAIRS_PER_COLLECTION * max(1, importance) / interest.sum()))
    wanted = random.random(len(odds)) < odds
    parts = [pair_features(block, pairs, rounds.songs, belief, wanted, rounds.norms) for block in rounds.blocks]
    slots, features = (np.concatenate(part) for part in zip(*parts, strict=True))
    if truth[pairs.starts[:-1][pairs.listed > 0]].sum() < 0.1 * size:
        importance *= MOSTLY_LONE_WEIGHT
    weights = importance / odds[slots] / (size + np.sqrt(size * truth.sum()))
    return features, rounds.summary(), truth[slots], weights.astype(np.float32)


def serve(pipe, world, seed, indices):
    """Hold a share of the collections. Send samples, receive a network, apply it, and repeat."""
    with tasks.using(1):
        held = [item for index in indices if (item := prepared(world, seed, index))]
        random = np.random.default_rng([seed, indices[0], 2])
        for number in range(ROUNDS):
            pipe.send([sample(random, *item) for item in held])
            if number < ROUNDS - 1:
                network = pipe.recv()
                for rounds, _ in held:
                    rounds.advance([network])


def fit(samples, epochs):
    pair_parts, summaries, answers, weights = zip(*samples, strict=True)
    source = torch.from_numpy(np.repeat(np.arange(len(samples)), [len(part) for part in answers]))
    pairs, summaries = torch.from_numpy(np.concatenate(pair_parts)), torch.from_numpy(np.stack(summaries))
    answers, weights = (torch.from_numpy(np.concatenate(part)).float() for part in (answers, weights))
    weights /= weights.mean()
    scales = [(table.mean(0), table.std(0).clamp(min=0.05)) for table in (pairs, summaries)]
    for table, (mean, deviation) in zip((pairs, summaries), scales, strict=True):
        table.sub_(mean).div_(deviation)

    linear = torch.nn.Linear
    layers = linear(pairs.shape[1] + summaries.shape[1], HIDDEN[0]), linear(*HIDDEN), linear(HIDDEN[1], 1)
    model = torch.nn.Sequential(layers[0], torch.nn.ReLU(), layers[1], torch.nn.ReLU(), layers[2])
    batch = 2048
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, epochs * -(-len(pairs) // batch), pct_start=0.1)
    # Noise on a collection's figures keeps the network from telling the collections apart by them.
    jitter = 0.25 * torch.randn(16 * batch, summaries.shape[1])
    for _ in range(epochs):
        total = 0.0
        for rows in torch.randperm(len(pairs)).split(batch):
            start = int(torch.randint(15 * batch, ()))
            figures = summaries.index_select(0, source[rows]) + jitter[start : start + len(rows)]
            log_odds = model(torch.cat([pairs.index_select(0, rows), figures], dim=1))[:, 0]
            loss = torch.nn.functional.binary_cross_entropy_with_logits(log_odds, answers[rows], weights[rows])
            optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 0.5)
            optimiser.step()
            schedule.step()
            total += loss.item() * len(rows)

    mean, deviation = (torch.cat(part) for part in zip(*scales, strict=True))
    first = layers[0].weight.T / deviation[:, None]
    arrays = [*first.split([pairs.shape[1], summaries.shape[1]]), layers[0].bias - mean @ first]
    arrays += [layers[1].weight.T, layers[1].bias, layers[2].weight[0], layers[2].bias]
    return Network(*(array.detach().contiguous().numpy() for array in arrays)), total / len(pairs)


def train(world, seed, epochs):
    """Each round's network."""
    torch.manual_seed(seed)
    pipes, context = [], multiprocessing.get_context("spawn")
    for indices in np.array_split(np.arange(world.collections), SHARDS):
        ours, theirs = context.Pipe()
        context.Process(target=serve, args=(theirs, world, seed, indices.tolist()), daemon=True).start()
        theirs.close()
        pipes.append(ours)
    for number in range(ROUNDS):
        network, loss = fit([item for pipe in pipes for item in pipe.recv()], epochs)
        print(f"round {number + 1}: loss {loss:.4f}", flush=True)
        for pipe in pipes if number < ROUNDS - 1 else []:
            pipe.send(network)
        yield network


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--collections", type=int, help="fewer, for a trial")
    parser.add_argument("--epochs", type=int, default=8)
    parser.add_argument("--output", type=Path, default=WEIGHTS)
    options = parser.parse_args()
    torch.set_flush_denormal(True)
    arrays = {}
    for model in MODELS:
        world = WORLDS[model]._replace(collections=options.collections or WORLDS[model].collections)
        for number, network in enumerate(train(world, options.seed, options.epochs)):
            arrays |= {f"{model}_{field}_{number}": array for field, array in network._asdict().items()}
    np.savez(options.output, **arrays)


if __name__ == "__main__":
    main()
