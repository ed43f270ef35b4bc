"""The note's argument as a graph: one record for each *step*, which is a named distribution.

`steps.py` computes them under these names. A record says how to show one, what it is computed
from, and how to observe it in real forward passes. In the formulas, the maximum v is at position m,
another token is at position i, x_k is the last token, and ℓ is a logit. Where v stands more than
once, one copy chosen at random is the maximum, and the rest are other tokens.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from scipy.special import expit

from maxk_core.arrays import Floats
from maxk_core.estimators.note.forward import Forward, at, log_sum_except

_MAY_BE_A_COPY = (
    "With repeats that token can be a copy of v, which is our extension and not the note's."
)

STAGES = {1: "Scores", 2: "Attention", 3: "Logits", 4: "Output"}  # of the note's section 3.1
SOURCES = {
    "EQKE": "token → attention score",
    "EQKP": "position → attention score",
    "EVOU": "attended token → logits",
    "PVOU": "attended position → logits",
    "EU": "last token → logits, directly",
    "PU": "a constant on each logit",
}


@dataclass(frozen=True)
class Step:
    label: str
    stage: int  # in STAGES
    per: Literal["last", "logit", "v"]  # one distribution for each last token, each logit, or v
    inputs: tuple[str, ...]  # other steps, or circuit matrices
    observe: Callable[[Forward], Floats]  # its true samples
    formula: str  # LaTeX
    about: str
    # What is presumed independent: its two inputs ("pair"), or the terms that it sums ("copies").
    presumes: Literal["pair", "copies", None] = None
    kind: Literal["number", "probability", "log"] = "number"  # "log": binned after exp


STEPS = {
    "attn_presoft_max": Step(
        label="Score of the max",
        stage=1,
        per="last",
        inputs=("EQKE", "EQKP"),
        observe=lambda f: at(f.scores, f.m),
        formula=r"s_m = \mathrm{EQKE}_{x_k,\,v} + \mathrm{EQKP}_{x_k,\,m}",
        about="The attention score that the last token gives to the maximum v, at position m. "
        "Where v stands more than once, the truth takes a copy at random, but the estimate takes "
        "the last token if that is one.",
    ),
    "EQKE_other": Step(
        label="Other's token score",
        stage=1,
        per="last",
        inputs=("EQKE",),
        observe=lambda f: f.c.EQKE[f.last, at(f.tokens, f.i)],
        formula=r"\mathrm{EQKE}_{x_k,\,x_i}, \quad i \ne m",
        about="The part of another token's score that comes from which token it is. "
        + _MAY_BE_A_COPY,
    ),
    "EQKP_other": Step(
        label="Other's position score",
        stage=1,
        per="last",
        inputs=("EQKP",),
        observe=lambda f: f.c.EQKP[f.last, f.i],
        formula=r"\mathrm{EQKP}_{x_k,\,i}, \quad i \ne m",
        about="The part of another token's score that comes from its position i.",
    ),
    "attn_presoft_other": Step(
        label="Score of another",
        stage=1,
        per="last",
        inputs=("EQKE_other", "EQKP_other"),
        observe=lambda f: at(f.scores, f.i),
        formula=r"s_i = \mathrm{EQKE}_{x_k,\,x_i} + \mathrm{EQKP}_{x_k,\,i}",
        about="The attention score of one of the k − 1 other tokens, picked at random.",
        presumes="pair",
    ),
    "against_max": Step(
        label="Against the max",
        stage=2,
        per="last",
        inputs=("attn_presoft_other",),
        observe=lambda f: log_sum_except(f.scores, f.m),
        formula=r"\log \textstyle\sum_{i \ne m} e^{s_i}",
        about="What the maximum competes with in the attention softmax: the k − 1 other tokens.",
        presumes="copies",
        kind="log",
    ),
    "against_other": Step(
        label="Against another",
        stage=2,
        per="last",
        inputs=("attn_presoft_max", "attn_presoft_other"),
        observe=lambda f: log_sum_except(f.scores, f.i),
        formula=r"\log \big(e^{s_m} + \textstyle\sum_{j \ne i, m} e^{s_j}\big)",
        about="What one other token competes with: the maximum and the k − 2 tokens left.",
        presumes="pair",
        kind="log",
    ),
    "attn_prob_max_given_last": Step(
        label="Attention on max | xₖ",
        stage=2,
        per="last",
        inputs=("attn_presoft_max", "against_max"),
        observe=lambda f: at(f.attn, f.m),
        formula=r"a_m = e^{s_m} \big/ \big(e^{s_m} + \textstyle\sum_{i \ne m} e^{s_i}\big)",
        about="The share of attention that goes to the maximum, given the last token.",
        presumes="pair",
        kind="probability",
    ),
    "attn_prob_other_given_last": Step(
        label="Attention on other | xₖ",
        stage=2,
        per="last",
        inputs=("attn_presoft_other", "against_other"),
        observe=lambda f: at(f.attn, f.i),
        formula=r"a_i = e^{s_i} \big/ "
        r"\big(e^{s_i} + e^{s_m} + \textstyle\sum_{j \ne i, m} e^{s_j}\big)",
        about="The share of attention that goes to one other token, given the last token.",
        presumes="pair",
        kind="probability",
    ),
    "attn_prob_max": Step(
        label="Attention on the max",
        stage=2,
        per="v",
        inputs=("attn_prob_max_given_last",),
        observe=lambda f: at(f.attn, f.m),
        formula=r"a_m \sim \textstyle\sum_t \Pr[x_k = t \mid v] \cdot (a_m \mid x_k = t)",
        about="The attention on the maximum, mixed over every last token.",
        kind="probability",
    ),
    "attn_prob_other": Step(
        label="Attention on another",
        stage=2,
        per="v",
        inputs=("attn_prob_other_given_last",),
        observe=lambda f: at(f.attn, f.i),
        formula=r"a_i \sim \textstyle\sum_t \Pr[x_k = t \mid v] \cdot (a_i \mid x_k = t)",
        about="The attention on one other token, mixed over every last token.",
        kind="probability",
    ),
    "value_max": Step(
        label="Value of the max",
        stage=3,
        per="logit",
        inputs=("EVOU", "PVOU"),
        observe=lambda f: f.value(f.m),
        formula=r"\mathrm{EVOU}_{v,\,\ell} + \mathrm{PVOU}_{m,\,\ell}",
        about="What the maximum would add to logit ℓ if it had all the attention.",
    ),
    "EVOU_other": Step(
        label="Other's token value",
        stage=3,
        per="logit",
        inputs=("EVOU",),
        observe=lambda f: f.rows(f.c.EVOU, at(f.tokens, f.i)),
        formula=r"\mathrm{EVOU}_{x_i,\,\ell}, \quad i \ne m",
        about="The part of another token's value that comes from which token it is. "
        + _MAY_BE_A_COPY,
    ),
    "PVOU_other": Step(
        label="Other's position value",
        stage=3,
        per="logit",
        inputs=("PVOU",),
        observe=lambda f: f.rows(f.c.PVOU, f.i),
        formula=r"\mathrm{PVOU}_{i,\,\ell}",
        about="The part of another token's value that comes from its position i.",
    ),
    "value_other": Step(
        label="Value of another",
        stage=3,
        per="logit",
        inputs=("EVOU_other", "PVOU_other"),
        observe=lambda f: f.value(f.i),
        formula=r"\mathrm{EVOU}_{x_i,\,\ell} + \mathrm{PVOU}_{i,\,\ell}",
        about="What one other token would add to logit ℓ if it had all the attention.",
        presumes="pair",
    ),
    "max_term": Step(
        label="Term of the max",
        stage=3,
        per="logit",
        inputs=("attn_prob_max", "value_max"),
        observe=lambda f: f.term(f.m),
        formula=r"a_m \, (\mathrm{EVOU}_{v,\,\ell} + \mathrm{PVOU}_{m,\,\ell})",
        about="What the maximum adds to logit ℓ: its attention times its value.",
        presumes="pair",
    ),
    "other_term": Step(
        label="Term of another",
        stage=3,
        per="logit",
        inputs=("attn_prob_other", "value_other"),
        observe=lambda f: f.term(f.i),
        formula=r"a_i \, (\mathrm{EVOU}_{x_i,\,\ell} + \mathrm{PVOU}_{i,\,\ell})",
        about="What one other token adds to logit ℓ: its attention times its value.",
        presumes="pair",
    ),
    "others_term": Step(
        label="Term of all others",
        stage=3,
        per="logit",
        inputs=("other_term",),
        observe=lambda f: f.others_term,
        formula=r"\textstyle\sum_{i \ne m} a_i \, "
        r"(\mathrm{EVOU}_{x_i,\,\ell} + \mathrm{PVOU}_{i,\,\ell})",
        about="What the k − 1 other tokens add to logit ℓ together.",
        presumes="copies",
    ),
    "attn_term": Step(
        label="Attention's output",
        stage=3,
        per="logit",
        inputs=("max_term", "others_term"),
        observe=lambda f: f.attn_term,
        formula=(
            r"\textstyle\sum_{i} a_i \, (\mathrm{EVOU}_{x_i,\,\ell} + \mathrm{PVOU}_{i,\,\ell})"
        ),
        about="All that attention adds to logit ℓ.",
        presumes="pair",
    ),
    "EU_term": Step(
        label="Last token's term",
        stage=3,
        per="logit",
        inputs=("EU",),
        observe=lambda f: f.rows(f.c.EU, f.last),
        formula=r"\mathrm{EU}_{x_k,\,\ell}",
        about="What the last token adds to logit ℓ directly, without attention.",
    ),
    "logits": Step(
        label="Logit",
        stage=3,
        per="logit",
        inputs=("attn_term", "EU_term", "PU"),
        observe=lambda f: f.attn_term + f.rows(f.c.EU + f.c.PU[-1], f.last),
        formula=r"z_\ell = \text{max's term} + \text{others' term}"
        r" + \mathrm{EU}_{x_k,\,\ell} + \mathrm{PU}_{k,\,\ell}",
        about="The model's score for answering ℓ.",
        presumes="pair",
    ),
    "correct_logit": Step(
        label="Correct logit",
        stage=4,
        per="v",
        inputs=("logits",),
        observe=lambda f: at(f.all_logits, f.v),
        formula=r"z_v",
        about="The logit of the right answer, v.",
        kind="log",
    ),
    "against_correct": Step(
        label="Against the answer",
        stage=4,
        per="v",
        inputs=("logits",),
        observe=lambda f: f.against_correct,
        formula=r"\log \textstyle\sum_{\ell \ne v} e^{z_\ell}",
        about="What the right answer competes with in the final softmax: all the wrong ones.",
        presumes="copies",
        kind="log",
    ),
    "output": Step(
        label="Final probability",
        stage=4,
        per="v",
        inputs=("correct_logit", "against_correct"),
        observe=lambda f: expit(at(f.all_logits, f.v) - f.against_correct),
        formula=r"\mathrm{output}_v = e^{z_v} \big/ "
        r"\big(e^{z_v} + \textstyle\sum_{\ell \ne v} e^{z_\ell}\big)",
        about="The probability that the model gives to the right answer. Its mean is Aᵥ.",
        presumes="pair",
        kind="probability",
    ),
}
