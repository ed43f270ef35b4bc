"""A sweep on every core against one: in a running process, and as a command from cold."""

import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from threadpoolctl import threadpool_limits

import maxk_core as mk
from benchmarks.timing import median_seconds
from maxk_core.analysis.sweeps import evaluate, grid
from maxk_core.running import cache, ticks

MODEL = mk.load_model("overtrained")
SEEDS = range(100)
COMMAND_ROWS = 300


def one_thread() -> None:
    cache.forget_all()
    for cell in grid([0.1], SEEDS, [10], ["paper"]):
        evaluate(MODEL, 10_000, cell)


def every_core() -> None:
    cache.forget_all()
    list(mk.sweep(MODEL, seeds=SEEDS))


def commands(*cores: str) -> None:
    """Share the rows among `maxk sweep` commands that run at once, each held to its cores."""
    sweep = [sys.executable, "-m", "maxk_core", "sweep", MODEL.name]
    sweep += ["--seeds", f"1-{COMMAND_ROWS // len(cores)}"]
    with tempfile.TemporaryDirectory() as folder:
        lines = [["taskset", "-c", own, *sweep, "-o", f"{folder}/{own}.csv"] for own in cores]
        with ThreadPoolExecutor(len(lines)) as pool:
            list(pool.map(partial(subprocess.run, capture_output=True, check=True), lines))


def report(label: str, seconds: dict[str, float]) -> None:
    for name, taken in seconds.items():
        print(f"{label}, {name:<24} {taken:5.1f} s, {seconds['one core'] / taken:.2f} x")


def main() -> None:
    threadpool_limits(1)
    jobs = {"one core": one_thread, f"{ticks.CORES} cores": every_core}
    report(f"{len(SEEDS)} rows, warm", median_seconds(jobs, 5))
    if not shutil.which("taskset"):
        print("The command is not timed, since taskset is missing.")
        return
    # Separate commands share nothing, so they show the most that this machine's cores can give.
    cold = {"one core": ["0"], "two cores": ["0,1"], "two commands, half each": ["0", "1"]}
    jobs = {name: partial(commands, *cores) for name, cores in cold.items()}
    report(f"{COMMAND_ROWS} rows, cold", median_seconds(jobs, 5))


if __name__ == "__main__":
    main()
