"""`python -m benchmarks [NAME...]`: run some benchmarks, or all, and print Markdown tables."""

import argparse
from importlib import import_module

NAMES = [
    "commands", "methods", "readers", "writers", "essentia", "audio", "wild", "ballads", "clues", "passages",
    "serve", "links", "library", "cascade", "scale", "embeddings", "matrix", "cluster",
]  # fmt: skip


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
    parser.add_argument(
        "--quick", action="store_true", help="sample the slowest peers, and leave out the largest sizes"
    )
    options = parser.parse_args()
    if unknown := set(options.names) - set(NAMES):
        parser.error(f"unknown benchmark {unknown.pop()}: choose from {', '.join(NAMES)}")
    for name in options.names or NAMES:
        print(f"\n## {name}", flush=True)
        import_module(f"benchmarks.{name}_figures").main(options.quick)


if __name__ == "__main__":
    main()
