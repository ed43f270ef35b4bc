"""Sentences on what the true samples of one step show."""

from collections.abc import Sequence

from maxk_core.analysis.debugging.last_tokens import by_last_token, on_copies
from maxk_core.analysis.debugging.loss import Stretch, stretch_of_mistakes
from maxk_core.drawing.distribution import Weighted
from maxk_core.estimators.note.graph import STEPS
from maxk_core.model.inputs import Repeats
from maxk_core.numerals import rough_percent
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import LAST


def of_mistakes(scene: Scene, step: str, estimate: Weighted) -> str:
    """Where the loss lies along the step, and whether the estimate reaches there."""
    seen = scene.observed(step)
    found = stretch_of_mistakes(seen, step)
    wrong, sampled = int(seen.wrong.sum()), f"{len(seen.wrong):,} sampled inputs"
    if not isinstance(found, Stretch):
        return {
            "no mistakes": f"The model makes no mistake on these {sampled}.",
            "nearly all": f"The model is wrong on {rough_percent(seen.wrong.mean())} of these "
            "inputs, so its mistakes lie wherever the truth does.",
            "too few": f"The model is wrong on {wrong:,} of these {sampled}: too few to say where "
            "its mistakes lie.",
            "all along": "The mistakes lie all along this step, so it does little to tell them "
            "from the other inputs.",
        }[found]
    part = "tenth" if round(found.inputs, 2) == 0.1 else rough_percent(found.inputs)
    place = f"the {found.end or 'shaded'} {part} of the inputs"
    there = estimate.weights[found.holds(estimate.points)].sum() / estimate.weights.sum()
    reached = f"the estimate puts {rough_percent(there)} of them there"
    return (
        f"{rough_percent(found.loss).capitalize()} of the loss lies in {place}, and "
        f"{reached if there else 'no bin lies there'}."
    )


def of_ties(scene: Scene, step: str) -> str:
    """With repeats, a copy of v competes with the maximum. That must not pass for a loss."""
    if not isinstance(scene.experiment.shown.inputs, Repeats) or not step.startswith("attn_prob"):
        return ""
    seen = scene.observed(step)
    is_tied = (seen.tokens == scene.v).sum(axis=1) > 1
    return (
        f"“The maximum” is one copy of {scene.v}. In {rough_percent(is_tied.mean())} of these "
        "inputs another copy shares the attention, which is no loss: all copies get "
        f"{on_copies(seen).mean():.2f} on average, and one "
        f"{seen.steps['attn_prob_max'].mean():.2f}."
    )


def of_redrawn(tokens: Sequence[int]) -> str:
    return (
        f"As the last token, {' or '.join(map(str, tokens))} attends to itself, but the argument "
        "draws it afresh as one of the others, a shortcut that no number of bins can mend."
    )


def of_redrawing(scene: Scene, step: str) -> str:
    """For a step that is about one last token, if that is where the shortcut shows."""
    last = scene[LAST]
    if last is None or STEPS[step].per != "last" or step in ("attn_presoft_max", "EQKP_other"):
        return ""
    is_redrawn = by_last_token(scene.trace, scene.observed(step))["redrawn"].item()
    return of_redrawn([last]) if is_redrawn else ""
