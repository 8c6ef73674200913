"""Gathering what is known of a run's songs besides their scores: tags and words."""

from collections.abc import Callable

import numpy as np
import polars as pl

from coversets.core.evidence import CODE, COMPOSER, TITLE, WORDS, Clues, Kinship
from coversets.core.graph import distinct_pairs
from coversets.tags import credits
from coversets.tags.namesakes import namesakes
from coversets.tags.titles import part_numbers, title_parts
from coversets.words.phrases import PhraseIndex, Words

_DETAILS = {
    Kinship.CODE.value: "both have the code ",
    Kinship.TITLE.value: "both have the title ",
    Kinship.LOOSE.value: "both names hold about ",
}


def clues_of(songs: pl.DataFrame, words: list[Words] | None, *, has_tags: bool, are_files: bool) -> Clues:
    """Unless it `has_tags`, nothing in the table of songs counts."""
    tags = songs if has_tags else pl.DataFrame({"row": np.arange(len(songs))})
    parts, numbers = title_parts(tags, are_files=are_files and has_tags), part_numbers(tags)
    named = namesakes(parts, credits.codes_of(tags))
    named = named.filter((numbers.gather(named["a"]) == numbers.gather(named["b"])).fill_null(True))
    is_titled = np.zeros(len(songs), bool)
    is_titled[parts["row"].to_numpy()] = True
    settled = {"work": credits.same_work_pairs(tags, numbers), "isrc": credits.same_recording_pairs(tags)}
    weighers: dict[str, Callable[[np.ndarray], np.ndarray]] = {}
    if "composer" in tags:
        weighers[COMPOSER] = credits.Composers(tags)
    name = pl.when(kinship=Kinship.CODE.value).then(pl.lit(CODE)).otherwise(pl.lit(TITLE))
    detail = pl.col("kinship").replace_strict(_DETAILS, return_dtype=pl.String) + pl.format('"{}"', "shown")
    notes = [named.select("a", "b", name=name, detail=detail)]
    if words is not None:
        weighers[WORDS] = index = PhraseIndex(words)
        notes.append(index.shared_phrases().select("a", "b", name=pl.lit(WORDS), detail="detail"))
    all_notes = pl.concat(notes)
    proposed = distinct_pairs(all_notes.select("a", "b").to_numpy().reshape(-1, 2))
    return Clues(named, is_titled, weighers, proposed, settled, all_notes.sort("a", maintain_order=True))
