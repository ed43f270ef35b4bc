"""One estimate against a baseline of sorts, and the other computations against it."""

from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from functools import partial
from multiprocessing import get_context
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

import maxk_core as mk
from benchmarks.timing import median_seconds
from maxk_core.algebra import kernels
from maxk_core.charts.debugger import trail
from maxk_core.charts.debugger.joint import JOINT
from maxk_core.charts.steps import STEP, opened_bin
from maxk_core.charts.view import View
from maxk_core.estimators.note.graph import STEPS
from maxk_core.running import cache
from maxk_core.scene.experiment import Experiment
from maxk_core.scene.scene import Scene

MODEL = mk.load_model("overtrained")
_TO_SORT = np.random.default_rng(0).random((510, 100))


def baseline() -> None:
    for _ in range(100):
        np.sort(_TO_SORT)


def estimate(method: str, model: mk.Model = MODEL) -> None:
    mk.estimate(model.with_noise(0.1), 10, method)  # a new model, so its circuits are timed too


def breakdown() -> None:
    cache.forget_all()
    mk.error_breakdown(MODEL.with_noise(0.1))


def open_bin(step: str) -> None:
    """All that a step's detail works out for it, with nothing cached."""
    cache.forget_all()
    scene = Scene(Experiment(MODEL, sigma=0.1), {STEP: step})
    _ = View.of(JOINT, scene).figure, list(trail.trail(scene, opened_bin(scene)))


def alone(keep_freed_memory: bool) -> float:
    """Run in a fresh process, whose allocator has seen nothing else."""
    threadpool_limits(1)
    without_it = patch.object(kernels, "keep_freed_memory", lambda: None)
    with nullcontext() if keep_freed_memory else without_it:
        return median_seconds({"paper": partial(estimate, "paper")}, 41)["paper"]


def report(label: str, seconds: dict[str, float], name: str, against: str | None = None) -> None:
    ratio = f", {seconds[name] / seconds[against]:.2f} x {against}" if against else ""
    print(f"{label:<24} {1000 * seconds[name]:6.1f} ms{ratio}")


def main() -> None:
    threadpool_limits(1)
    methods = {method: partial(estimate, method) for method in ("paper", "refined")}
    truth = partial(mk.ground_truth, MODEL)
    seconds = median_seconds({"sorts": baseline, **methods, "truth": truth}, 41)
    report("100 sorts of 510 x 100", seconds, "sorts")
    report("paper", seconds, "paper", "sorts")
    report("refined", seconds, "refined", "paper")
    report("truth, 10,000 samples", seconds, "truth")

    for name in "k2", "k5", "large":
        jobs = {method: partial(estimate, method, mk.load_model(name)) for method in methods}
        report(f"refined on {name}", median_seconds(jobs, 7), "refined", "paper")

    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        with_it, without_it = fresh.map(alone, (True, False))
    report("no keep_freed_memory", {"with": with_it, "without": without_it}, "without", "with")
    report("error breakdown", median_seconds({"breakdown": breakdown}, 3), "breakdown")
    openings = median_seconds({step: partial(open_bin, step) for step in STEPS}, 3)
    report("opening a bin, at worst", openings, max(openings, key=openings.__getitem__))


if __name__ == "__main__":
    main()
