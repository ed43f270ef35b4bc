"""One record for each named intermediate of the argument."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from scipy.special import expit

from maxk_core.arrays import Floats
from maxk_core.estimators.note.forward import Forward, at, log_sum_except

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
class Node:
    label: str
    stage: int  # in STAGES
    per: Literal["last", "logit", "v"]  # one distribution for each last token, each logit, or v
    inputs: tuple[str, ...]  # other nodes, or circuit matrices
    observe: Callable[[Forward], Floats]  # its true samples
    formula: str  # LaTeX
    about: str
    # "pair": its two inputs are presumed independent. "copies": so are terms drawn from one.
    presumes: Literal["pair", "copies", None] = None
    kind: Literal["number", "probability", "log"] = "number"  # "log": binned after exp


NODES = {
    "attn_presoft_max": Node(
        "Score of the max",
        1,
        "last",
        ("EQKE", "EQKP"),
        lambda f: at(f.scores, f.m),
        r"s_m = \mathrm{EQKE}_{x_k,\,v} + \mathrm{EQKP}_{x_k,\,m}",
        "The attention score that the last token gives to the maximum v, at position m.",
    ),
    "EQKE_other": Node(
        "Other's token score",
        1,
        "last",
        ("EQKE",),
        lambda f: f.c.EQKE[f.last, at(f.tokens, f.i)],
        r"\mathrm{EQKE}_{x_k,\,x_i}, \quad x_i < v",
        "The part of another token's score that comes from which token it is.",
    ),
    "EQKP_other": Node(
        "Other's position score",
        1,
        "last",
        ("EQKP",),
        lambda f: f.c.EQKP[f.last, f.i],
        r"\mathrm{EQKP}_{x_k,\,i}, \quad i \ne m",
        "The part of another token's score that comes from its position i.",
    ),
    "attn_presoft_other": Node(
        "Score of another",
        1,
        "last",
        ("EQKE_other", "EQKP_other"),
        lambda f: at(f.scores, f.i),
        r"s_i = \mathrm{EQKE}_{x_k,\,x_i} + \mathrm{EQKP}_{x_k,\,i}",
        "The attention score of one of the tokens below the maximum, picked at random.",
        "pair",
    ),
    "against_max": Node(
        "Against the max",
        2,
        "last",
        ("attn_presoft_other",),
        lambda f: log_sum_except(f.scores, f.m),
        r"\log \textstyle\sum_{i \ne m} e^{s_i}",
        "What the maximum competes with in the attention softmax: the k − 1 other tokens.",
        "copies",
        "log",
    ),
    "against_other": Node(
        "Against another",
        2,
        "last",
        ("attn_presoft_max", "attn_presoft_other"),
        lambda f: log_sum_except(f.scores, f.i),
        r"\log \big(e^{s_m} + \textstyle\sum_{j \ne i, m} e^{s_j}\big)",
        "What one other token competes with: the maximum and the k − 2 tokens left.",
        "pair",
        "log",
    ),
    "attn_prob_max_given_last": Node(
        "Attention on max | xₖ",
        2,
        "last",
        ("attn_presoft_max", "against_max"),
        lambda f: at(f.attn, f.m),
        r"a_m = e^{s_m} \big/ \big(e^{s_m} + \textstyle\sum_{i \ne m} e^{s_i}\big)",
        "The share of attention that goes to the maximum, given the last token.",
        "pair",
        "probability",
    ),
    "attn_prob_other_given_last": Node(
        "Attention on other | xₖ",
        2,
        "last",
        ("attn_presoft_other", "against_other"),
        lambda f: at(f.attn, f.i),
        r"a_i = e^{s_i} \big/ \big(e^{s_i} + e^{s_m} + \textstyle\sum_{j \ne i, m} e^{s_j}\big)",
        "The share of attention that goes to one other token, given the last token.",
        "pair",
        "probability",
    ),
    "attn_prob_max": Node(
        "Attention on the max",
        2,
        "v",
        ("attn_prob_max_given_last",),
        lambda f: at(f.attn, f.m),
        r"a_m \sim \textstyle\sum_t \Pr[x_k = t \mid v] \cdot (a_m \mid x_k = t)",
        "The attention on the maximum, mixed over every last token.",
        kind="probability",
    ),
    "attn_prob_other": Node(
        "Attention on another",
        2,
        "v",
        ("attn_prob_other_given_last",),
        lambda f: at(f.attn, f.i),
        r"a_i \sim \textstyle\sum_t \Pr[x_k = t \mid v] \cdot (a_i \mid x_k = t)",
        "The attention on one other token, mixed over every last token.",
        kind="probability",
    ),
    "value_max": Node(
        "Value of the max",
        3,
        "logit",
        ("EVOU", "PVOU"),
        lambda f: f.value(f.m),
        r"\mathrm{EVOU}_{v,\,\ell} + \mathrm{PVOU}_{m,\,\ell}",
        "What the maximum would add to logit ℓ if it had all the attention.",
    ),
    "EVOU_other": Node(
        "Other's token value",
        3,
        "logit",
        ("EVOU",),
        lambda f: f.rows(f.c.EVOU, at(f.tokens, f.i)),
        r"\mathrm{EVOU}_{x_i,\,\ell}, \quad x_i < v",
        "The part of another token's value that comes from which token it is.",
    ),
    "PVOU_other": Node(
        "Other's position value",
        3,
        "logit",
        ("PVOU",),
        lambda f: f.rows(f.c.PVOU, f.i),
        r"\mathrm{PVOU}_{i,\,\ell}",
        "The part of another token's value that comes from its position i.",
    ),
    "value_other": Node(
        "Value of another",
        3,
        "logit",
        ("EVOU_other", "PVOU_other"),
        lambda f: f.value(f.i),
        r"\mathrm{EVOU}_{x_i,\,\ell} + \mathrm{PVOU}_{i,\,\ell}",
        "What one other token would add to logit ℓ if it had all the attention.",
        "pair",
    ),
    "max_term": Node(
        "Term of the max",
        3,
        "logit",
        ("attn_prob_max", "value_max"),
        lambda f: f.term(f.m),
        r"a_m \, (\mathrm{EVOU}_{v,\,\ell} + \mathrm{PVOU}_{m,\,\ell})",
        "What the maximum adds to logit ℓ: its attention times its value.",
        "pair",
    ),
    "other_term": Node(
        "Term of another",
        3,
        "logit",
        ("attn_prob_other", "value_other"),
        lambda f: f.term(f.i),
        r"a_i \, (\mathrm{EVOU}_{x_i,\,\ell} + \mathrm{PVOU}_{i,\,\ell})",
        "What one other token adds to logit ℓ: its attention times its value.",
        "pair",
    ),
    "others_term": Node(
        "Term of all others",
        3,
        "logit",
        ("other_term",),
        lambda f: f.others_term,
        r"\textstyle\sum_{i \ne m} a_i \, (\mathrm{EVOU}_{x_i,\,\ell} + \mathrm{PVOU}_{i,\,\ell})",
        "What the k − 1 other tokens add to logit ℓ together.",
        "copies",
    ),
    "attn_term": Node(
        "Attention's output",
        3,
        "logit",
        ("max_term", "others_term"),
        lambda f: f.attn_term,
        r"\textstyle\sum_{i} a_i \, (\mathrm{EVOU}_{x_i,\,\ell} + \mathrm{PVOU}_{i,\,\ell})",
        "All that attention adds to logit ℓ.",
        "pair",
    ),
    "EU_term": Node(
        "Last token's term",
        3,
        "logit",
        ("EU",),
        lambda f: f.rows(f.c.EU, f.last),
        r"\mathrm{EU}_{x_k,\,\ell}",
        "What the last token adds to logit ℓ directly, without attention.",
    ),
    "logits": Node(
        "Logit",
        3,
        "logit",
        ("attn_term", "EU_term", "PU"),
        lambda f: f.attn_term + f.rows(f.c.EU + f.c.PU[-1], f.last),
        r"z_\ell = \text{max's term} + \text{others' term}"
        r" + \mathrm{EU}_{x_k,\,\ell} + \mathrm{PU}_{k,\,\ell}",
        "The model's score for answering ℓ.",
        "pair",
    ),
    "correct_logit": Node(
        "Correct logit",
        4,
        "v",
        ("logits",),
        lambda f: at(f.all_logits, f.v),
        r"z_v",
        "The logit of the right answer, v.",
        kind="log",
    ),
    "against_correct": Node(
        "Against the answer",
        4,
        "v",
        ("logits",),
        lambda f: f.against_correct,
        r"\log \textstyle\sum_{\ell \ne v} e^{z_\ell}",
        "What the right answer competes with in the final softmax: all the wrong ones.",
        "copies",
        "log",
    ),
    "output": Node(
        "Final probability",
        4,
        "v",
        ("correct_logit", "against_correct"),
        lambda f: expit(at(f.all_logits, f.v) - f.against_correct),
        r"\mathrm{output}_v = e^{z_v} \big/ "
        r"\big(e^{z_v} + \textstyle\sum_{\ell \ne v} e^{z_\ell}\big)",
        "The probability that the model gives to the right answer. Its mean is Aᵥ.",
        "pair",
        "probability",
    ),
}
