"""Time against n, k and b, drawn to assets/pictures/scaling.png; and peak memory."""

import math
import os
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

import maxk_core as mk
from benchmarks.timing import median_seconds
from maxk_core.drawing import theme
from maxk_core.estimators import methods
from maxk_core.exports.files import export
from maxk_core.model.weights import shapes
from maxk_core.paths import ASSETS

BASE = {"n": 64, "k": 10, "b": 10}
VARIED = {"n": (32, 64, 128, 256, 640), "k": (2, 4, 10, 20, 40), "b": (3, 10, 30, 100)}


def random_model(n: int, k: int, d: int = 32) -> mk.Model:
    rng = np.random.default_rng(0)
    weights: dict[str, Any] = {
        name: rng.normal(0, 0.3, shape) for name, shape in shapes(n, k, d, d).items()
    }
    return mk.Model(**weights, attn_scale=d**-0.5)


def bound(n: int, k: int, b: int) -> float:
    """The note's n² log k · b² log b."""
    return n**2 * math.log2(k) * b**2 * math.log2(b)


def peak_megabytes(n: int, k: int, b: int, method: str) -> float:
    mk.estimate(random_model(n, k), b, method)
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 2**20


def growth_on_a_shared_core(limited: bool) -> float:
    """n=640 against n=64, with BLAS's threads on one core, as two hyperthreads nearly are."""
    for thread in Path("/proc/self/task").iterdir():
        os.sched_setaffinity(int(thread.name), {min(os.sched_getaffinity(0))})
    with nullcontext() if limited else patch.object(methods, "one_blas_thread", nullcontext):
        jobs = {str(n): partial(mk.estimate, random_model(n, BASE["k"])) for n in (64, 640)}
        # A pause lets a woken thread go back to sleep, so that each size pays for its own.
        seconds = median_seconds({"pause": partial(time.sleep, 0.3), **jobs}, 3)
    return seconds["640"] / seconds["64"]


def report_blas_limit() -> None:
    for limited in True, False:
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            growth = fresh.submit(growth_on_a_shared_core, limited).result()
        print(f"n=640 on a shared core, BLAS {limited=}: {growth:.0f} x n=64")


def report_memory() -> None:
    for n, k, b, method in (640, 10, 10, "paper"), (64, 10, 100, "paper"), (640, 10, 10, "refined"):
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            peak = fresh.submit(peak_megabytes, n, k, b, method).result()
        print(f"{n=}, {k=}, {b=}, {method}: the whole process peaks at {peak:.0f} MB")


def timed(name: str, base: dict[str, int]) -> tuple[list[float], list[float]]:
    """For each value of n, k or b: the seconds taken, and the bound, matched to them at `base`."""
    values = VARIED[name]
    sizes = [{**base, name: value} for value in values]
    jobs = {}
    for size in sizes:
        jobs[str(size)] = partial(mk.estimate, random_model(size["n"], size["k"]), size["b"])
    seconds = list(median_seconds(jobs, 3).values())
    print(name, ", ".join(f"{v}: {t:.3f} s" for v, t in zip(values, seconds, strict=True)))
    per_unit = seconds[sizes.index(base)] / bound(**base)
    return seconds, [per_unit * bound(**size) for size in sizes]


def draw_scaling() -> None:
    traces = []
    x_axes: dict[str, Any] = {}
    for i, (name, values) in enumerate(VARIED.items()):
        # The note takes k ≪ n, so k is varied where that holds.
        base = {**BASE, "n": 256} if name == "k" else BASE
        seconds, bounds = timed(name, base)
        suffix = str(i + 1) if i else ""
        where = {"xaxis": f"x{suffix}", "showlegend": i == 0}
        traces.append(theme.line("n² log k · b² log b", values, bounds, theme.NEUTRAL, **where))
        traces.append(theme.markers("Measured", values, seconds, theme.PAPER_COLOUR, **where))
        fixed = ", ".join(f"{key}={value}" for key, value in base.items() if key != name)
        x_axes[f"xaxis{suffix}"] = theme.axis(
            f"{name} (at {fixed})", type="log", domain=[i / 3, i / 3 + 0.29], tickvals=values
        )
    y_axis = theme.axis("Seconds for one estimate", type="log", dtick=1, tickformat="~g")
    figure = theme.figure(traces, yaxis=y_axis, **x_axes)
    (ASSETS / "pictures" / "scaling.png").write_bytes(export(pd.DataFrame(), figure, "png", "full"))


def main() -> None:
    if sys.platform == "linux":  # elsewhere a thread cannot be pinned to a core
        report_blas_limit()
    report_memory()
    draw_scaling()


if __name__ == "__main__":
    main()
