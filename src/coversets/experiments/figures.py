"""The experiments' curves as pictures. This needs Matplotlib."""

from pathlib import Path
from typing import Any

import polars as pl
from matplotlib.figure import Figure


def draw(rows: list[dict[str, Any]], title: str, x_axis: str, path: Path) -> None:
    """Save a figure: a panel per setup and measure, and a line per method with a band of one standard deviation."""
    panels = pl.DataFrame(rows, infer_schema_length=None).partition_by("setup", "measure", as_dict=True)
    columns = min(2, len(panels))
    figure = Figure(figsize=(5.5 * columns + 1, 4 * -(-len(panels) // columns)), layout="constrained")
    figure.suptitle(title)
    for index, ((setup, measure), panel) in enumerate(panels.items(), 1):
        plot = figure.add_subplot(-(-len(panels) // columns), columns, index)
        for (method,), line in panel.partition_by("method", as_dict=True).items():
            style = "." if measure in ("position", "eigenvector") else ".-"
            colour: Any = "black" if method == "auto" else None
            (drawn,) = plot.plot(line["at"], line["value"], style, label=method, color=colour)
            spread = line["spread"].cast(pl.Float64).fill_null(0)
            if spread.sum() > 0:
                plot.fill_between(
                    line["at"],
                    line["value"] - spread,
                    line["value"] + spread,
                    color=drawn.get_color(),
                    alpha=0.12,
                    linewidth=0,
                )
        scale = "log" if measure == "seconds" else "linear"
        plot.set(title=setup, xlabel=x_axis, ylabel=measure, xscale=scale, yscale=scale)
        plot.legend(fontsize=8, frameon=False)
    figure.savefig(path, dpi=110)
