"""Titles as people write them, reduced to plain words. All of it is Polars expressions, so millions are quick."""

import polars as pl

from coversets.core.columns import text_column

_PLAIN_LETTERS = {"ø": "o", "ß": "ss", "đ": "d", "ð": "d", "ł": "l", "æ": "ae", "œ": "oe", "ı": "i", "&": " and "}  # noqa: RUF001
_BRACKETS = r"\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}|【[^【】]*】|[(\[][^)\]]*$"
_SITE = r"(?i)[a-z0-9]+\.(com|net|org|is|app|cc|me|io|info|ru)\b"
_BREAK = r"\s[-~/]+\s|[|\u2013\u2014「」《》]|\s{2,}"
_NUMBERED = r"^\W*((cd|disc) ?\d+[ .-]*)?(\d{1,2}[-.]\d\d\b|\d{1,3} ?[-.)]|0\d+|[a-d]\d[.-]) *"
_GUESTS = (
    r" (feat|ft|featuring) .*|"
    r"( (official|music video|video|(with )?lyrics?|audio|hd|hq|4k|remaster(ed)?( \d{4})?))+$"
)
_DECORATION = (
    r"^(\d{4} )?(digital(ly)? )?(remaster(ed)?|mono|stereo|demo|acoustic|instrumental|karaoke|unplugged|official|"
    r"lyrics?|video|audio|hd|hq|bonus track|copy|topic|reprise)( \d+| version)*$|^live( (at|in|from|on) .*| \d+)?$|"
    r"^(feat|ft|featuring|covered by|cover by|originally performed by|in the style of) |"
    r" (version|remix|mix|edit|cover|remaster|remastered|session|sessions)( \d{4})?$|^(cover|remix)$"
)
_SAYS_NOTHING = (
    r"^(\d+ )?(audio ?)?(track|trk|piste|titel|pista|traccia|faixa|spur|трек|дорожка|曲目|untitled|unknown|"
    r"トラック|\u1110\u1173\u1105\u1162\u11a8|(unknown|no) title|"
    r"intro|introduction|outro|interlude|skit|prelude|overture|finale|bonus|(bonus|hidden) track|"
    r"(new )?recording|rec|voice( memo)?|song|sound|music|audio|video|videoplayback|download|output|file|clip|sample|"
    r"(main )?theme|side [ab]|cd|disc|take|demo|part|chapter|allegro|allegretto|adagio|andante|largo|presto)( ?\d+)*$"
    r"|^((national )?anthem|hymne?( national)?|himno( nacional)?)$"
    r"|^[^\p{L}]*[a-z]?[^\p{L}]*$|\bmedley\b"
)
_ROMANS = {name: str(number) for number, name in enumerate("i ii iii iv v vi vii viii ix x".split(), 1)}  # noqa: SIM905
_PARTS = _ROMANS | {"one": "1", "two": "2", "three": "3", "four": "4"}
_PART = r"\b(?:part|pt|movement|mvt|mov|act|teil|partie|parte|satz)\.? ?(\d+|[ivx]+|one|two|three|four)\b"
_MOVEMENT = r"(?:^|[:,-] )([ivx]{1,4}|\d)\. \p{L}"


def folded(text: pl.Expr) -> pl.Expr:
    """In lower case, with no accents, apostrophes or invisible marks."""
    plain = text.str.normalize("NFKD").str.replace_all(r"[\u0300-\u036f\p{Cf}'\u2018\u2019`\u00b4]", "")
    return plain.str.to_lowercase().str.replace_many(_PLAIN_LETTERS)


def words_in(text: pl.Expr) -> pl.Expr:
    return text.str.replace_all(r"[^\p{L}\p{N}\p{M}]+", " ").str.strip_chars()


def file_name(songs: pl.DataFrame) -> pl.Expr:
    """The name that an id ends in, spaced as a title would be. A track of a cue sheet has none of its own."""
    name = text_column(songs, "id").str.extract(r"([^/]*)\.\w{2,4}$")
    name = pl.when(name.str.contains(" ")).then(name).otherwise(name.str.replace_all(r"\+", " - "))
    return name.str.replace_all("_", " ").str.replace(r"^\d\d+ +(\p{L})", "0 - $1")


def title_parts(songs: pl.DataFrame, *, are_files: bool) -> pl.DataFrame:
    """`row` and `words` of each part of a song's name that may be its title. The last one `is_title`, most likely.

    The name is the title tag if that says anything, or else for files the file's own.
    """
    artists = songs.select(artist=words_in(folded(text_column(songs, "artist")))).to_series()
    parts = _parts_of(songs.select(text_column(songs, "title")).to_series(), artists)
    if are_files:
        named = _parts_of(songs.select(file_name(songs)).to_series(), artists)
        parts = pl.concat([parts, named.join(parts, "row", "anti", maintain_order="left")])
    return parts.with_columns(is_title=pl.col("row").is_last_distinct())


def _parts_of(names: pl.Series, artists: pl.Series) -> pl.DataFrame:
    text = (
        pl.col("words").str.replace_all(_SITE, " - ").str.replace(r"(\p{L}[^|]*)\|.*", "$1")
    )  # Keywords follow a bar.
    text = folded(text.str.replace_all(r"(\p{Ll})(\p{Lu})", "$1 $2"))
    text = text.str.replace_all(rf"\s*({_BRACKETS})\s*", " ").str.strip_chars()
    part = words_in(pl.col("words").str.strip_chars().str.replace(_NUMBERED, ""))
    table = (
        pl.DataFrame({"words": names, "artist": artists})
        .with_row_index("row")
        .drop_nulls("words")
        .with_columns(text.str.replace_all(_BREAK, "|").str.split("|"))
        .explode("words", empty_as_null=True)
        .with_columns(part)
        .filter(pl.col("words") != "")
        .filter(pl.col("row").is_first_distinct() | ~pl.col("words").str.contains(_DECORATION))
        .with_columns(pl.col("words").str.replace(_GUESTS, ""), is_alone=~pl.col("row").is_duplicated())
        .filter(pl.col("is_alone") | ~pl.col("words").is_in(artists.drop_nulls().unique().implode()))
        .with_columns(says_nothing=pl.col("words").str.contains(_SAYS_NOTHING))
    )
    # In "Artist - Track 01", what is left is no title.
    untitled = table.filter(pl.col("row").is_last_distinct(), "says_nothing")
    return table.join(untitled, "row", "anti", maintain_order="left").filter(~pl.col("says_nothing"))["row", "words"]


def part_numbers(songs: pl.DataFrame) -> pl.Series:
    """Which movement or part of a work each song is, or null."""
    title = folded(text_column(songs, "title"))
    found = pl.coalesce(
        title.str.extract(_PART),
        title.str.replace(r"^\d+\. ", "").str.extract(_MOVEMENT),
        words_in(folded(text_column(songs, "movement").str.replace("/.*", ""))),
        pl.when(title.is_null()).then(folded(file_name(songs)).str.extract(_PART)),
    )
    return songs.select(found.replace(_PARTS).str.strip_chars_start("0")).to_series()
