"""What the link model saw of a library's embeddings, kept so that a search scores only its query's pairs."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from coversets.library.saved import SavedRun
from coversets.library.saved_scores import save_graph, save_space, saved_graph, saved_space
from coversets.linking.beliefs import Context
from coversets.linking.method import Auto
from coversets.linking.network import VERSION
from coversets.linking.pair_features import Norms
from coversets.linking.surprise import Chance
from coversets.neighbours.embeddings import EmbeddingScores
from coversets.neighbours.space import Space


@dataclass(frozen=True)
class VectorModel:
    """`space` is that of the context's distances. It was fitted without the copies."""

    context: Context
    space: Space


def vector_model_of(model: Auto) -> VectorModel | None:
    if not isinstance(model.scores, EmbeddingScores) or model.beliefs.context is None:
        return None
    seen = model.prepared.scores
    return VectorModel(model.beliefs.context, (seen if isinstance(seen, EmbeddingScores) else model.scores).space)


def save_vector_model(saved: SavedRun, model: VectorModel) -> None:
    context, chance = model.context, model.context.chance
    background = {} if context.graph.background is None else {"background": context.graph.background}
    save_space(saved, "model space", model.space)
    save_graph(saved, "model lists", context.graph)
    saved.write(
        "model songs", pl.DataFrame({"row": context.rows, "level": chance.level, "slope": chance.slope, **background})
    )
    figures, norms = map(np.array, zip(*context.rounds, strict=True))
    scale = {"origin": chance.origin, "unit": chance.unit, "far_spread": chance.far_spread}
    saved.write(f"model {VERSION} rounds", pl.DataFrame({"figures": figures, "norms": norms, **scale}))


def saved_vector_model(saved: SavedRun) -> VectorModel | None:
    """None if the run had another method, or another version of the model."""
    if f"model {VERSION} rounds" not in saved:
        return None
    rounds = saved.read(f"model {VERSION} rounds")
    songs = {column.name: column.to_numpy(writable=True) for column in saved.read("model songs")}
    origin, unit, far_spread = rounds.select("origin", "unit", "far_spread").row(0)
    context = Context(
        songs["row"],
        replace(saved_graph(saved, "model lists"), background=songs.get("background")),
        Chance(origin, unit, np.zeros(0, np.float32), songs["level"], songs["slope"], far_spread),
        [(np.array(figures, np.float32), Norms(*norms)) for figures, norms in rounds.select("figures", "norms").rows()],
    )
    return VectorModel(context, saved_space(saved, "model space"))
