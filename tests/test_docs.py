"""Every `sh` and `python` example runs. The README's install commands are in `.ci/run`.

The examples for Dask and for beets run in those modules' tests.
"""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from typer.main import get_command

import coversets
from coversets.cli.main import app
from tests.conftest import planted, record, run_cli
from tests.test_scale import lists_of, vectors_of

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = {
    page.name: re.findall(r"```(sh|python)\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL) for page in PAGES
}


@pytest.fixture(scope="module")
def desk(tmp_path_factory, music):
    """The files that the examples name."""
    folder = tmp_path_factory.mktemp("desk")
    shutil.copytree(music, folder / "Music")
    ids = coversets.find(folder / "Music", output=folder / "result").ids
    record(folder / "a.mp3", 100, 50)
    record(folder / "b.mp3", 100, 51)
    (folder / "decisions.csv").write_text(f"a,b,same\n{ids[0]},{ids[1]},0\n")
    (folder / "collection.txt").write_text("a.mp3\nb.mp3\n")
    (folder / "queries.txt").write_text("a.mp3\n")
    distances, works = planted()
    np.save(folder / "distances.npy", distances)
    pl.DataFrame({"id": range(len(works)), "work": works}).write_csv(folder / "labels.csv")
    (folder / "originals.txt").write_text(f"{ids[0]}\n")
    (folder / "years.csv").write_text(f"id,year\n{ids[0]},1969\n")
    lists = lists_of(1000)[0].with_columns(
        pl.format("T{}", pl.col(end).cast(pl.String).str.zfill(5)).alias(end) for end in ("query", "match")
    )
    lists.write_parquet(folder / "lists.parquet")
    lists.tail(10).with_columns(query=pl.lit("T99999")).write_parquet(folder / "today.parquet")
    for name, part in zip(("uploads", "reference"), np.split(vectors_of(500)[0], [20]), strict=True):
        np.save(folder / f"{name}.npy", part)
    return folder


@pytest.mark.parametrize("page", [name for name, examples in EXAMPLES.items() if examples])
def test_the_examples_run(page, desk, monkeypatch):
    monkeypatch.chdir(desk)
    for language, code in EXAMPLES[page]:
        if language == "python":
            exec(code, {})
        for line in code.splitlines() if language == "sh" else []:
            if not line.startswith("python3 -m venv"):
                program, *arguments = shlex.split(line)
                assert (program, run_cli(*arguments).status) == ("coversets", 0), line


def test_ci_runs_the_readmes_install_commands():
    commands = re.findall(r"^python3 -m venv.*$", PAGES[0].read_text(encoding="utf-8"), re.MULTILINE)
    assert len(commands) == 2 and all(command in (ROOT / ".ci/run").read_text() for command in commands)


def test_the_reference_names_every_option():
    reference = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    for name, command in get_command(app).commands.items():
        usage = re.search(rf"^coversets {name} .*(\n    .*)*", reference, re.MULTILINE)[0]
        assert set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", usage)) == {
            option.opts[-1] for option in command.params if option.opts[-1].startswith("-")
        }


def test_links_lead_somewhere():
    for page in PAGES:
        for target, _, heading in (
            link.partition("#") for link in re.findall(r"]\((?!http)([^)]+)\)", page.read_text(encoding="utf-8"))
        ):
            path = page.parent / target if target else page
            assert path.exists(), (page.name, target)
            if heading:
                headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
                assert heading in {re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings}, (
                    page.name,
                    heading,
                )


def test_the_wheel_holds_everything_that_the_package_needs(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=ROOT,
        check=True,
        capture_output=True,
    )
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), tmp_path / "wheel", "zip")

    def files(folder):
        return {
            path.relative_to(folder)
            for path in folder.rglob("*.*")
            if "__pycache__" not in path.parts and path.is_file()
        }

    assert files(ROOT / "src") <= files(tmp_path / "wheel")
    assert (tmp_path / "wheel/coversets/linking/weights.npz").stat().st_size < 1e6
