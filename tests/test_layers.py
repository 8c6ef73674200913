import ast
from pathlib import Path

import coversets

PACKAGE = Path(coversets.__file__).parent
STEPS = {"inputs", "audio", "matching", "neighbours", "methods", "originals", "evaluation", "store", "outputs"}
ABOVE_STEPS = ["pipeline", "experiments", "cli", "__main__", "__init__"]


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module == "coversets":
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module.startswith("coversets."):
            yield node.module.split(".")[1]


def height(part):
    return 2 + ABOVE_STEPS.index(part) if part in ABOVE_STEPS else int(part in STEPS)


def test_imports_point_down_and_steps_meet_only_through_the_base():
    imports = {
        (path.relative_to(PACKAGE).with_suffix("").parts[0], part)
        for path in PACKAGE.rglob("*.py")
        for part in imported_parts(path)
    }
    assert ("pipeline", "methods") in imports
    assert {(a, b) for a, b in imports if a != b and height(b) >= max(1, height(a))} == set()
