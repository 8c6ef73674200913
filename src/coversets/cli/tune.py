from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

import coversets
from coversets.cli import options
from coversets.cli.terminal import say, say_json


def tune(
    inputs: Annotated[
        list[Path], typer.Argument(metavar="INPUT...", help="A labelled collection, in any form that find takes.")
    ],
    labels: options.Labels,
    method: Annotated[str, typer.Option(metavar="NAME", help="The method to tune.")],
    measure: Annotated[str, typer.Option(metavar="NAME", help="What to raise: f or map.")] = "f",
    param: options.Parameters = None,
    kind: options.Kind = None,
    ids: options.Ids = None,
    columns: options.Columns = None,
    metric: options.Metric = "auto",
    scorer: options.Scorer = "auto",
    partial: options.Partial = False,
    split: Annotated[
        str | None, typer.Option(metavar="NAME", help="Tune on the songs with this value in the labels' split column.")
    ] = None,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
) -> None:
    """Find a method's best parameters on a labelled collection."""
    fixed: dict[str, Any] = options.method_parameters(method, param)
    tuning = coversets.tune(
        inputs, labels, method=method, measure=measure, kind=kind, ids=ids, columns=columns, metric=metric,
        scorer=scorer, partial=partial, split=split, jobs=jobs, **fixed,
    )  # fmt: skip
    if as_json:
        say_json(asdict(tuning))
        return
    if tuning.held_out is not None:
        say(f"Outside the split, the options below give {measure.upper()} {tuning.held_out:.3f}.")
    say(f"{measure.upper()} is {tuning.untuned:.3f} untuned, and {tuning.value:.3f} with these options, chosen here:")
    say(" ".join([f"--method {method}", *(f"--param {key}={value}" for key, value in tuning.parameters.items())]))
