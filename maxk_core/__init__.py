"""Heuristic estimates of a max-of-k transformer's soft accuracy, after Gabriel Wu's note.

The names below are the public interface. Everything in the submodules is internal.
"""

from maxk_core.analysis.breakdown import error_breakdown
from maxk_core.analysis.one_input import explain_input
from maxk_core.analysis.sweeps import sweep
from maxk_core.analysis.truth import ground_truth
from maxk_core.errors import MaxKError
from maxk_core.estimators.methods import estimate
from maxk_core.estimators.tracing import trace
from maxk_core.model.loading import load_model
from maxk_core.model.native import save_model
from maxk_core.model.weights import Model

__all__ = [
    "MaxKError",
    "Model",
    "error_breakdown",
    "estimate",
    "explain_input",
    "ground_truth",
    "load_model",
    "save_model",
    "sweep",
    "trace",
]
