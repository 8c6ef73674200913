from dataclasses import asdict
from typing import Annotated

import typer

import coversets
from coversets.cli import options
from coversets.cli.terminal import figure, say, say_json, say_table


def explain(
    a: Annotated[str, typer.Argument(metavar="A", help="A song's id in sets.csv, or its file.")],
    b: Annotated[str, typer.Argument(metavar="B", help="Another.")],
    library: options.Folder,
    as_json: options.Json = False,
) -> None:
    """Say why two songs are in one set, or are not."""
    explanation = coversets.explain(a, b, library)
    if as_json:
        say_json(asdict(explanation))
        return
    say(f"{explanation.a} and {explanation.b} are {'in' if explanation.same_set else 'not in'} one set.")
    if explanation.probability is not None:
        say(f"The probability that they are one song is {explanation.probability:.3f}.")
    say()
    say("Evidence, in log odds: above 0 is for, and below is against")
    rows = [
        [piece.name, "" if piece.weight is None else f"{piece.weight:+.1f}", piece.detail]
        for piece in explanation.evidence
    ]
    say_table(rows, "  ")
    if len(explanation.path) > 1:
        say()
        say("The chain that joins them")
        say_table([[figure(link.probability), f"{link.a}  to  {link.b}"] for link in explanation.path], "  ")
