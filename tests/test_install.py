"""What a fresh install does, in processes of its own."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import coversets
from coversets.cli import reporting
from coversets.runtime import progress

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


def test_the_first_run_says_that_it_compiles_and_compiles_only_what_it_uses(tmp_path):
    first, second = (python(QMAX, tmp_path, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2))
    assert first[1].count("Compiling") == 1 and second == ("92.0\n", "")
    compiled = {path.name.split("-")[0] for path in tmp_path.rglob("*.nbi")}
    assert "alignment.longest_path" in compiled and "alignment.longest_wide_path" not in compiled
    assert {name.split(".")[0] for name in compiled} == {"alignment"}


def test_it_works_where_nothing_can_be_cached_and_with_no_vector_extensions(tmp_path):
    shutil.copytree(Path(coversets.__file__).parent, tmp_path / "coversets", ignore=lambda *_: ["__pycache__"])
    for package in tmp_path.rglob("__init__.py"):
        package.with_name("__pycache__").touch()  # A file in a folder's place stops even root.
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(tmp_path / "coversets/__pycache__"))
    code = QMAX + "print(coversets.__file__)"
    out, _ = python(code, tmp_path, PYTHONPATH=str(tmp_path), NUMBA_CPU_NAME="generic", **nowhere)
    assert out.split() == ["92.0", str(tmp_path / "coversets/__init__.py")] and not list(tmp_path.rglob("*.nbi"))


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
