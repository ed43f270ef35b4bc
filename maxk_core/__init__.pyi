from .algebra.distribution import Algebra as Algebra
from .analysis.debugging.breakdown import error_breakdown as error_breakdown
from .analysis.failures.report import failure_modes as failure_modes
from .analysis.failures.worst import worst_inputs as worst_inputs
from .analysis.one_input.anomaly import anomaly_scores as anomaly_scores
from .analysis.one_input.chain import explain_input as explain_input
from .analysis.one_input.detection import detection_table as detection_table
from .analysis.scoring.scoreboard import score as score
from .analysis.surprise.result import surprise as surprise
from .analysis.sweeps.grid import sweep as sweep
from .analysis.truth.ground_truth import ground_truth as ground_truth
from .analysis.truth.observed import observe as observe
from .checkpoints.loading import load_model as load_model
from .checkpoints.native import save_model as save_model
from .errors import MaxKError as MaxKError
from .estimators.estimator import Estimator as Estimator
from .estimators.methods import estimate as estimate
from .estimators.methods import trace as trace
from .estimators.note.argument import Argument as Argument
from .exports.library import export as export
from .exports.library import figure as figure
from .exports.library import table as table
from .exports.score_summary import summarise as summarise
from .model.training import train as train
from .model.weights import Model as Model
from .proof import prove as prove

__version__: str
