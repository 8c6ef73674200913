"""The files of a result folder."""

SETS, RANKING, SKIPPED = "sets.csv", "ranking.csv", "skipped.csv"
INPUT_RANKING = "input-ranking.parquet"  # The input's own lists, by row number, for `evaluate` to compare with.
RUN = "run.json"  # How the result was made. It also marks the folder as ours.
REPORT, LIBRARY, LOCK = "report.html", "library.sqlite", ".lock"
RESULT_FILES = (SETS, RANKING, SKIPPED, INPUT_RANKING, RUN, REPORT)
