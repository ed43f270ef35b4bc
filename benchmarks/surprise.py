"""Surprise totals, their time, and an audit of each: `python -m benchmarks.surprise [MODEL]`."""

import argparse
import time

import numpy as np

import maxk_core as mk
from maxk_core.analysis.surprise.result import Surprise, surprise
from maxk_core.running.cache import forget_all


def audit(got: Surprise, reading: str, draws: int) -> tuple[float, float]:
    """The mean truth of new blurred models by the usual forward pass, and its standard error."""
    truths = [mk.ground_truth(got.blurred(reading, s), 1000, s).value for s in range(draws)]
    return float(np.mean(truths)), float(np.std(truths, ddof=1) / np.sqrt(draws))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="overtrained", help="a zoo name or a file")
    parser.add_argument("--claims", type=float, nargs="+", default=[0.5, 0.9, 0.99, 0.999])
    parser.add_argument("--seeds", type=int, default=1, help="searches for each claim")
    parser.add_argument("--draws", type=int, default=500, help="blurred models for each audit")
    args = parser.parse_args()
    model = mk.load_model(args.model)
    print("| Claim | Seed | CPU s, all readings | Reading | Bits | Reported | Audit ± s.e. |")
    print("|---|---|---|---|---|---|---|")
    for claim in args.claims:
        for seed in range(args.seeds):
            forget_all()
            start = time.process_time()
            got = surprise(model, claim, seed)
            seconds = time.process_time() - start
            for name, found in got.accounts.items():
                mean, stderr = audit(got, name, args.draws)
                print(
                    f"| {claim} | {seed} | {seconds:.1f} | `{name}` | {found.bits:,.0f} | "
                    f"{found.low:.5f} to {found.high:.5f} | {mean:.5f} ± {stderr:.5f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
