"""What a fresh install does, in processes of its own."""

import ast
import inspect
import os
import shutil
import subprocess
import sys
import time
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import coversets
from coversets.cli import reporting
from coversets.runtime import progress, source_digest

ROOT, PACKAGE = Path(__file__).parent.parent, Path(coversets.__file__).parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]

QMAX = """
import logging, numpy, coversets
logging.basicConfig(level="INFO", format="%(message)s")
song = numpy.random.default_rng(0).random((100, 12))
print(coversets.qmax(song, numpy.roll(song, 3, axis=1)))
"""


def python(code, folder, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"} | variables
    done = subprocess.run([sys.executable, "-c", code], env=environment, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout, done.stderr


def copy_package(folder):
    return shutil.copytree(PACKAGE, folder / "coversets", ignore=lambda *_: ["__pycache__"])


def imported_modules(path):
    """The dotted names in a file's imports. Those that follow `from` may be modules or what is in them."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))


def test_the_first_run_says_that_it_compiles_and_compiles_only_what_it_uses(tmp_path):
    first, second = (python(QMAX, tmp_path, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2))
    assert first[1].count("Compiling") == 1 and second == ("92.0\n", "")
    compiled = {path.name.split("-")[0] for path in tmp_path.rglob("*.nbi")}
    assert "alignment.longest_path" in compiled and "alignment.longest_wide_path" not in compiled
    assert {name.split(".")[0] for name in compiled} == {"alignment"}


def test_it_works_where_nothing_can_be_cached_and_with_no_vector_extensions(tmp_path):
    copy_package(tmp_path)
    for package in tmp_path.rglob("__init__.py"):
        package.with_name("__pycache__").touch()  # A file in a folder's place stops even root.
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(tmp_path / "coversets/__pycache__"))
    code = QMAX + "print(coversets.__file__)"
    out, _ = python(code, tmp_path, PYTHONPATH=str(tmp_path), NUMBA_CPU_NAME="generic", **nowhere)
    assert out.split() == ["92.0", str(tmp_path / "coversets/__init__.py")] and not list(tmp_path.rglob("*.nbi"))


@pytest.fixture
def chain(tmp_path):
    """A copy of the package, in which a kernel calls another file's, which uses a third file's constant."""
    package, header = copy_package(tmp_path), "from coversets.runtime.compiled import kernel\n"
    (package / "constant.py").write_text("VALUE = 1\n")
    (package / "inner.py").write_text(header + "from coversets import constant\nget = kernel(lambda: constant.VALUE)\n")
    (package / "outer.py").write_text(header + "from coversets.inner import get\ntwice = kernel(lambda: 2 * get())\n")
    return package


def outer_kernel(package, first="pass"):
    """The kernel's value in a new process, and how it came by its code."""
    code = f"""
{first}
from coversets.outer import twice
print(twice(), "cached" if twice.stats.cache_hits else "compiled", end="")
"""
    return python(code, package.parent, PYTHONPATH=str(package.parent), PYTHONDONTWRITEBYTECODE="1")[0]


def test_a_kernel_is_compiled_again_only_when_source_that_it_depends_on_changes(chain):
    assert outer_kernel(chain) == "2 compiled"
    (chain / "matching/simd.py").write_text("")
    assert outer_kernel(chain) == "2 cached"
    old_code = {path: path.read_bytes() for path in chain.rglob("*.nbc")}
    (chain / "constant.py").write_text("VALUE = 3\n")
    assert outer_kernel(chain) == "6 compiled"
    for path, code in old_code.items():  # As if the run had stopped between writing an index and its code.
        path.write_bytes(code)
    assert outer_kernel(chain) == "6 compiled"


def test_an_upgrade_under_a_running_process_leaves_no_stale_kernel(chain):
    upgrade = """
import pathlib, time, coversets.runtime.compiled, coversets.constant
time.sleep(0.05)
pathlib.Path(coversets.constant.__file__).write_text("VALUE = 3")
"""
    assert [outer_kernel(chain, upgrade), outer_kernel(chain)] == ["2 compiled", "6 compiled"]


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_emptied_and_cut_cache_files_are_written_again(chain, pattern):
    outer_kernel(chain)
    emptied, cut = sorted(chain.rglob(pattern))
    os.truncate(emptied, 0)
    os.truncate(cut, cut.stat().st_size // 2)
    assert [outer_kernel(chain), outer_kernel(chain)] == ["2 compiled", "2 cached"]


def test_the_cache_key_sees_every_import_of_the_package():
    for path in PACKAGE.rglob("*.py"):
        ours = (module for module in imported_modules(path) if module.split(".")[0] == "coversets")
        assert set(map(source_digest.module_file, ours)) - {None} <= source_digest.imported_files(path), path


def requirements(*extras):
    """What an install with these extras asks for."""
    yield from map(Requirement, PROJECT["dependencies"])
    for extra in extras:
        for requirement in map(Requirement, PROJECT["optional-dependencies"][extra]):
            yield from requirements(*requirement.extras) if requirement.name == "coversets" else [requirement]


# The first pattern that fits a file gives the extras that it may count on.
EXTRAS_OF_FILES = {
    "src/beetsplug/*.py": ["beets"],
    "src/coversets/runtime/cluster.py": ["cluster"],
    "src/coversets/runtime/replicas.py": ["cluster"],
    "src/coversets/neighbours/search.py": ["faiss"],
    "src/coversets/experiments/figures.py": ["plot"],
    "src/coversets/api/plots.py": ["plot"],
    "src/coversets/estimator.py": ["sklearn"],
    "src/coversets/words/*.py": ["words"],
    "src/**/*.py": [],
    "tests/**/*.py": ["test"],
    "benchmarks/**/*.py": ["bench"],
    "training/**/*.py": ["train"],
}


def test_all_that_is_imported_is_declared():
    providers, seen, undeclared = packages_distributions(), set(), set()
    known = {*sys.stdlib_module_names, "coversets", "beetsplug", "tests", "benchmarks", "training"}
    for pattern, extras in EXTRAS_OF_FILES.items():
        declared = {canonicalize_name(requirement.name) for requirement in requirements(*extras)}
        for path in set(ROOT.glob(pattern)) - seen:
            seen.add(path)
            for module in {name.split(".")[0] for name in imported_modules(path)} - known:
                if declared.isdisjoint(map(canonicalize_name, providers.get(module, [module]))):
                    undeclared.add((path.relative_to(ROOT).as_posix(), module))
    assert not undeclared


@pytest.mark.parametrize(
    ("system", "machine", "version", "capped"),
    [
        ("darwin", "arm64", "Darwin Kernel Version 22.6.0: Mon", {"av"}),
        ("darwin", "arm64", "Darwin Kernel Version 23.0.0: Fri", set()),
        ("linux", "x86_64", "#45~22.04.1-Ubuntu SMP", set()),
        ("win32", "AMD64", "10.0.22631", set()),
    ],
)
def test_only_macs_without_the_newest_wheels_are_held_back(system, machine, version, capped):
    computer = {"sys_platform": system, "platform_machine": machine, "platform_version": version}
    applying = [found for found in requirements() if not found.marker or found.marker.evaluate(computer)]
    assert [found.name for found in applying].count("av") == 1
    assert {found.name for found in applying if "<" in str(found.specifier)} == capped


def test_public_signatures_can_be_inspected():
    public = [getattr(coversets, name) for name in coversets.__all__]
    functions = [
        each
        for owner in public
        for each in (owner, *getattr(owner, "__dict__", {}).values())
        if inspect.isfunction(each)
    ]
    assert len([inspect.signature(function) for function in functions]) > 30


def test_scores_need_no_audio_library(tmp_path):
    code = "import sys, coversets; coversets.find([[0, 1], [1, 0]], kind='distance'); print('av' in sys.modules)"
    assert python(code, tmp_path)[0] == "False\n"


def test_jobs_limits_polars_too(tmp_path):
    code = """
import contextlib, sys
from coversets.cli.main import main
sys.argv[1:] = ["find", "nothing", "-o", "out", "--jobs", "1"]
with contextlib.suppress(SystemExit):
    main()
print(sys.modules["polars"].thread_pool_size())
"""
    assert python(code, tmp_path)[0] == "1\n"


@pytest.mark.parametrize(("total", "line"), [(None, "Inner: under way"), (4, "Inner: 25%, about ")])
def test_a_log_hears_of_a_long_step(monkeypatch, total, line):
    lines = []
    monkeypatch.setattr(reporting, "_SECONDS_BETWEEN_LINES", 0.01)
    monkeypatch.setattr(reporting, "warn", lines.append)
    with reporting.reporting(), progress.step("Outer"), progress.step("Inner", total) as advance:
        advance(1)
        lines.clear()
        while len(lines) < 2:
            time.sleep(0.01)
        assert lines[1].startswith(line)
