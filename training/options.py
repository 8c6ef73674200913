"""The command line of a training script."""

import argparse
from pathlib import Path


def options_and_output(description, defaults, shipped):
    parser = argparse.ArgumentParser(description=description)
    for name, default in defaults.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--output", type=Path, default=shipped, help="for a trial, which may not replace the shipped")
    options = vars(parser.parse_args())
    output = options.pop("output")
    if options != defaults and output.resolve() == shipped.resolve():
        parser.error("a trial needs an --output of its own")
    return options, output
