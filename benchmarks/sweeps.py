"""A sweep on every core against one thread, once the workers have started."""

import itertools

from threadpoolctl import threadpool_limits

import maxk_core as mk
from benchmarks.timing import median_seconds
from maxk_core.analysis.sweeps.grid import evaluate, grid
from maxk_core.model.variant import Variant
from maxk_core.running import ticks

MODEL = mk.load_model("overtrained")
ROWS = 100
_seeds = itertools.count()  # never the same draw twice, so that nothing is cached


def one_thread() -> None:
    for case in grid(Variant(), [0.1], itertools.islice(_seeds, ROWS), [10], ["paper"]):
        evaluate(MODEL, 10_000, case)


def every_core() -> None:
    list(mk.sweep(MODEL, [0.1], seeds=itertools.islice(_seeds, ROWS)))


def main() -> None:
    threadpool_limits(1)
    seconds = median_seconds({"one core": one_thread, f"{ticks.CORES} cores": every_core}, 5)
    for name, taken in seconds.items():
        print(f"{ROWS} rows, {name:<10} {taken:5.1f} s, {seconds['one core'] / taken:.2f} x")


if __name__ == "__main__":
    main()
