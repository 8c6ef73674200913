"""The files of a result folder."""

FORMAT = 2
SETS, RANKING, SKIPPED, CHANGES = "sets.csv", "ranking.csv", "skipped.csv", "changes.csv"
INPUT_SONGS = "input-songs.parquet"  # The songs in the input's order, with the types that CSV loses.
INPUT_RANKING = "input-ranking.parquet"  # The input's own lists, by those rows, for `evaluate` to compare with.
LABELS = "report-labels.parquet"  # Those that the report is scored by, after `evaluate --report`.
RUN = "run.json"  # How the result was made. It also marks the folder as ours.
REPORT, LIBRARY, LOCK = "report.html", "library.sqlite", ".lock"
FORMAT_1_FILES = (SETS, RANKING, SKIPPED, INPUT_RANKING, RUN, REPORT)
RESULT_FILES = (*FORMAT_1_FILES, CHANGES, INPUT_SONGS, LABELS)

VERDICT_COLUMNS = (  # Of `SETS`.
    "set", "confidence", "is_original", "original_basis", "duplicate_of", "set_kind", "original_probability",
    "original_reason", "set_flag",
)  # fmt: skip
