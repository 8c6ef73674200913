"""covers80 on two Dask workers beside two local cores."""

import tempfile
from pathlib import Path

from distributed import LocalCluster

from benchmarks.measure import covers80_audio, print_table, run_coversets


def main(quick):
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
    with tempfile.TemporaryDirectory() as folder:
        local = run_coversets("find", covers80_audio(), "-o", Path(folder, "local"), "--jobs", 2, "--no-tags").seconds
        with LocalCluster(**options) as cluster:
            remote = run_coversets(
                "find",
                covers80_audio(),
                "-o",
                Path(folder, "remote"),
                "--no-tags",
                "--cluster",
                cluster.scheduler_address,
            ).seconds
    print_table(
        ["Two local cores, s", "Two Dask workers, s", "Ratio"],
        [[f"{local:.1f}", f"{remote:.1f}", f"{remote / local:.2f}"]],
    )
