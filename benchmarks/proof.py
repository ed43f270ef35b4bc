"""The proof's width, CPU time and memory, and the time of what is built on it.

`python -m benchmarks.proof [CHECKPOINT ...]` measures those models in place of `overtrained`.
"""

import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import maxk_core as mk
from maxk_core.analysis.failures.worst import worst_inputs
from maxk_core.model.weights import shapes
from maxk_core.proof import prove

MILLION = 10**6


def _largest() -> mk.Model:
    rng = np.random.default_rng(0)
    weights: dict[str, Any] = {
        name: rng.normal(0, 0.3, shape) for name, shape in shapes(n=1024, k=64, d=8, h=8).items()
    }
    return mk.Model(**weights)


def _rare(model: mk.Model) -> str:
    truth = mk.ground_truth(model, rare=True)
    return f"rare loss {1 - truth.value:.4g} ({1 - truth.high:.4g} to {1 - truth.low:.4g})"


def _with_repeats(model: mk.Model, cells: int, metric: str) -> str:
    return f"with repeats, {prove(model.with_inputs('repeats'), cells, metric)}"


def _worst(model: mk.Model) -> str:
    return f"worst output {worst_inputs(model)['output'][0]:.2g}"


def _measure(source: str, sigma: float, job: Callable[..., object], *args: object) -> str:
    import resource  # not on Windows

    threadpool_limits(1)
    model = (_largest() if source == "n=1024, k=64" else mk.load_model(source)).with_noise(sigma)
    peak_before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    start = time.process_time()
    result = job(model, *args)
    seconds = time.process_time() - start
    more = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - peak_before) / 1024
    return f"{source[-20:]:<20} σ={sigma:<4g} {seconds:5.1f} s {more:+5.0f} MB  {result}"


def main() -> None:
    rows: list[tuple[Any, ...]] = []
    for source in sys.argv[1:] or ["overtrained"]:
        rows += [(source, 0, prove, cells) for cells in (300_000, 600_000, 2 * MILLION)]
        rows += [(source, 0, prove, 300_000, "argmax"), (source, 0, _rare), (source, 0, _worst)]
        rows += [(source, 0, _with_repeats, 500_000, "soft")]
        rows += [(source, 0, _with_repeats, 300_000, "argmax")]
        rows += [(source, 0.1, prove, cells) for cells in (1_500_000, 2 * MILLION)]
    if not sys.argv[1:]:
        rows += [("backdoor", 0, prove, 30_000), ("n=1024, k=64", 0, prove, 300_000)]
        rows += [("large", 0, prove, cells) for cells in (300_000, 2 * MILLION)]
    for row in rows:
        with ProcessPoolExecutor(1) as fresh:  # so that each has its own peak of memory
            print(fresh.submit(_measure, *row).result(), flush=True)


if __name__ == "__main__":
    main()
