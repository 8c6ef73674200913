import json
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import typer

from coversets.cli import options
from coversets.cli.terminal import say, say_json, say_table
from coversets.core.errors import OptionError
from coversets.runtime.progress import log

_DIGITS = {"map_gain": 1, "hit_rate": 1}
_PICTURES_ONLY = ("position", "eigenvector")


def reproduce(
    experiment: Annotated[
        str | None, typer.Argument(help="Such as 2009-table2, or 2010 for all of that paper's.  [default: all]")
    ] = None,
    trials: Annotated[int, typer.Option(min=1, metavar="N", help="Collections drawn per setup.")] = 20,
    source: Annotated[
        Path | None,
        typer.Option("--input", metavar="INPUT", help="A labelled collection, for the real-data experiments."),
    ] = None,
    labels: Annotated[Path | None, typer.Option(metavar="FILE", help="Its labels.")] = None,
    kind: options.Kind = None,
    ids: options.Ids = None,
    metric: options.Metric = "cosine",
    scorer: options.Scorer = "qmax",
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="DIR", help="Where to put the figures, and the values as JSON."),
    ] = None,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
) -> None:
    """Rerun the two papers' experiments, beside their values."""
    from coversets.experiments.catalogue import EXPERIMENTS, chosen_experiments, real_collection, run_experiment
    from coversets.runtime import tasks

    if (source is None) != (labels is None):
        raise OptionError("--input and --labels go together")
    names, results = chosen_experiments(experiment, source is not None), []
    with tasks.using(jobs):
        real = real_collection(source, labels, kind=kind, ids=ids, metric=metric, scorer=scorer) if source else None
        for name in names:
            results += (rows := run_experiment(name, trials, real))
            title, x_axis = f"{name}: {EXPERIMENTS[name].title}", EXPERIMENTS[name].x_axis
            if not as_json:
                _say_rows(title, x_axis, rows)
            if output:
                _save(output, name, title, x_axis, rows)
    if as_json:
        say_json(results)


def _save(folder: Path, name: str, title: str, x_axis: str, rows: list[dict[str, Any]]) -> None:
    from coversets.outputs.files import staged

    with staged(folder) as stage:
        (stage / f"{name}.json").write_text(json.dumps(rows, indent=2) + "\n", encoding="utf-8")
        if x_axis and find_spec("matplotlib") is None:
            log.warning(f"{name} is not drawn: install the `plot` extra, which brings Matplotlib.")
        elif x_axis:
            from coversets.experiments.figures import draw

            draw(rows, title, x_axis, stage / f"{name}.png")


def _say_rows(title: str, x_axis: str, rows: list[dict[str, Any]]) -> None:
    say(title + (", with the paper's values in brackets" if any(row["paper"] is not None for row in rows) else ""))
    tables: dict[str, dict[str, dict[str, str]]] = {}
    by_measure = len({row["setup"] for row in rows}) == 1 and not x_axis
    for row in rows:
        if row["measure"] not in _PICTURES_ONLY:
            digits = _DIGITS.get(row["measure"], 3)
            cell = f"{row['value']:.{digits}f}"
            cell += "" if row["spread"] is None else f" ±{row['spread']:.{digits}f}"
            cell += "" if row["paper"] is None else f" [{row['paper']:.{digits}f}]"
            if x_axis:
                heading, column = f"{row['setup']}, {row['measure']} by {x_axis}", f"{row['at']:.4g}"
            else:
                heading, column = (row["setup"], row["measure"]) if by_measure else (row["measure"], row["setup"])
            tables.setdefault(heading, {}).setdefault(row["method"], {})[column] = cell
    for heading, table in tables.items():
        columns = list(dict.fromkeys(column for cells in table.values() for column in cells))
        say()
        say_table(
            [
                [heading, *columns],
                *([method, *(cells.get(column, "-") for column in columns)] for method, cells in table.items()),
            ],
            "  ",
        )
    if not tables:
        say("  This one is a picture only: give -o to draw it.")
    say()
