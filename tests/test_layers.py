import ast
from pathlib import Path

import coversets

PACKAGE = Path(coversets.__file__).parent
BASE = {"core", "runtime"}
STEPS = {
    "inputs", "audio", "tags", "words", "matching", "neighbours", "linking", "methods", "originals",
    "evaluation", "outputs", "report",
}  # fmt: skip
ABOVE_STEPS = ["library", "api", "estimator", "experiments", "server", "cli", "__main__", "__init__"]
# The papers' methods borrow thresholds from the link model.
# The report is an output, and originals read the tags.
BETWEEN_STEPS = {("methods", "linking"), ("report", "outputs"), ("originals", "tags")}


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("coversets."):
            yield node.module.split(".")[1]


def height(part):
    return 0 if part in BASE else 1 if part in STEPS else 2 + ABOVE_STEPS.index(part)


def test_imports_point_down_and_steps_meet_only_through_the_base():
    imports = {
        (path.relative_to(PACKAGE).with_suffix("").parts[0], part)
        for path in PACKAGE.rglob("*.py")
        for part in imported_parts(path)
    }
    assert {(a, b) for a, b in imports if a != b and height(b) >= max(1, height(a))} == BETWEEN_STEPS
