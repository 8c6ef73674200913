"""What titles, albums and credits say about which of a set came first."""

import numpy as np
import polars as pl

from coversets.core.columns import text_column
from coversets.tags.credits import people_in
from coversets.tags.titles import file_name, folded, words_in

# By what a recording is called: its log odds of being the original, and the words that show it in a title's additions,
# and in the name of an album or an artist.
KINDS = {
    "karaoke": (
        -5.0,
        "karaoke|backing track|in the style of|made (famous|popular)|originally (performed )?by",
        "karaoke",
    ),
    "a cover": (-3.5, "cover(ed)?|tribute", "covers|tribute|cover band|sings the"),
    "a remake": (-2.0, "remix|rework|re ?recorded|acoustic|instrumental|reprise|lo ?fi|8 ?bit|nightcore", "remixe[sd]"),
    "live": (
        -2.0,
        "live|unplugged|en vivo|ao vivo|in concert",
        "^live$|live$|live (at|in|from|on)|unplugged|in concert",
    ),
}
_ADDITIONS = r"[(\[].*| - (live( (at|in|from|on) .*| \d+)?$|.*\b(version|remix|cover|karaoke|unplugged|acoustic)\b)"
_BY_THE_COMPOSER = 1.5


def kinds_of(songs: pl.DataFrame) -> pl.Series:
    """The first of `KINDS` that each song is called, or null. A title's own words do not count."""
    title = folded(pl.coalesce(text_column(songs, "title"), file_name(songs)))
    additions = words_in(title.str.extract_all(_ADDITIONS).list.join(" "))
    release = [words_in(folded(text_column(songs, name))) for name in ("album", "artist")]
    found = (
        pl.when(
            additions.str.contains(rf"\b({in_title})\b")
            | pl.any_horizontal(
                each.str.contains(rf"\b({in_name})\b") for each in release[: 1 if kind == "live" else 2]
            )
        ).then(pl.lit(kind))
        for kind, (_, in_title, in_name) in KINDS.items()
    )
    return songs.select(pl.coalesce(found)).to_series()


def kind_weights(kinds: pl.Series) -> np.ndarray:
    weights = {kind: weight for kind, (weight, _, _) in KINDS.items()}
    return kinds.replace_strict(weights, default=0, return_dtype=pl.Float64).to_numpy()


def composer_weights(labels: np.ndarray, songs: pl.DataFrame) -> np.ndarray:
    """Above 0 for the songs whose artist is named as a composer anywhere in their set."""
    table = songs.select(
        label=labels, composer=people_in(text_column(songs, "composer")), artist=people_in(text_column(songs, "artist"))
    ).with_row_index("row")
    composers, artists = (
        table.select("row", "label", name=name).explode("name", empty_as_null=True) for name in ("composer", "artist")
    )
    weights = np.zeros(len(songs))
    weights[artists.join(composers, ["label", "name"], "semi")["row"].to_numpy()] = _BY_THE_COMPOSER
    return weights
