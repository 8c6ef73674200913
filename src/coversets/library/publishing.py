"""Making an outcome a library's result, in one transaction."""

from dataclasses import replace

import numpy as np
import polars as pl

from coversets.library import decisions
from coversets.library.amendments import amend
from coversets.library.changes import changes_since, reported
from coversets.library.outcome import Outcome
from coversets.library.saved import SavedRun
from coversets.library.saving import save_scores, save_sets, saved_outcome
from coversets.library.set_ids import lasting_set_ids
from coversets.library.settings import Run
from coversets.library.store import Store


def publish(
    store: Store, outcome: Outcome, top: int, set_aside: list[Run], last_decision: int
) -> tuple[Outcome, pl.DataFrame | None]:
    """The outcome with lasting set ids, and its changes unless it is the first.

    Decisions after `last_decision` were made while the run was under way, and are applied now.
    """
    save_scores(store, outcome, top)
    saved = SavedRun(store, outcome.run)
    with store.transaction():
        ids = lasting_set_ids(store, outcome.keys, outcome.songs["set"])
        outcome = replace(outcome, songs=outcome.songs.with_columns(ids))
        save_sets(store, outcome, set_aside)
        if len(late := decisions.keys_decided_after(store, last_decision)):
            amend(saved, np.unique(late))
            outcome = saved_outcome(saved)
        changes = changes_since(before, outcome.keys, outcome.songs) if len(before := reported(store)) else None
        if changes is not None:
            saved.write("changes", changes)
    return outcome, changes
