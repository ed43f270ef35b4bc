"""What each named intermediate of the argument is: its inputs, its formula and its meaning."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Node:
    label: str
    per: Literal["last", "logit", "v"]  # one distribution for each last token, each logit, or v
    inputs: tuple[str, ...]  # other nodes, or circuit matrices
    formula: str  # LaTeX
    about: str
    # "pair": its two inputs are presumed independent. "copies": so are terms drawn from one.
    presumes: Literal["pair", "copies", None] = None
    kind: Literal["number", "probability", "log"] = "number"  # "log": binned after exp


NODES = {
    "attn_presoft_max": Node(
        "Score of the max",
        "last",
        ("EQKE", "EQKP"),
        r"s_m = \mathrm{EQKE}_{x_k,\,v} + \mathrm{EQKP}_{x_k,\,m}",
        "The attention score that the last token gives to the maximum v, at position m.",
    ),
    "EQKE_other": Node(
        "Other's token score",
        "last",
        ("EQKE",),
        r"\mathrm{EQKE}_{x_k,\,x_i}, \quad x_i < v",
        "The part of another token's score that comes from which token it is.",
    ),
    "EQKP_other": Node(
        "Other's position score",
        "last",
        ("EQKP",),
        r"\mathrm{EQKP}_{x_k,\,i}, \quad i \ne m",
        "The part of another token's score that comes from its position i.",
    ),
    "attn_presoft_other": Node(
        "Score of another",
        "last",
        ("EQKE_other", "EQKP_other"),
        r"s_i = \mathrm{EQKE}_{x_k,\,x_i} + \mathrm{EQKP}_{x_k,\,i}",
        "The attention score of one of the tokens below the maximum, picked at random.",
        "pair",
    ),
    "against_max": Node(
        "Against the max",
        "last",
        ("attn_presoft_other",),
        r"\log \textstyle\sum_{i \ne m} e^{s_i}",
        "What the maximum competes with in the attention softmax: the k − 1 other tokens.",
        "copies",
        "log",
    ),
    "against_other": Node(
        "Against another",
        "last",
        ("attn_presoft_max", "attn_presoft_other"),
        r"\log \big(e^{s_m} + \textstyle\sum_{j \ne i, m} e^{s_j}\big)",
        "What one other token competes with: the maximum and the k − 2 tokens left.",
        "pair",
        "log",
    ),
    "attn_prob_max_given_last": Node(
        "Attention on max | xₖ",
        "last",
        ("attn_presoft_max", "against_max"),
        r"a_m = e^{s_m} \big/ \big(e^{s_m} + \textstyle\sum_{i \ne m} e^{s_i}\big)",
        "The share of attention that goes to the maximum, given the last token.",
        "pair",
        "probability",
    ),
    "attn_prob_other_given_last": Node(
        "Attention on other | xₖ",
        "last",
        ("attn_presoft_other", "against_other"),
        r"a_i = e^{s_i} \big/ \big(e^{s_i} + e^{s_m} + \textstyle\sum_{j \ne i, m} e^{s_j}\big)",
        "The share of attention that goes to one other token, given the last token.",
        "pair",
        "probability",
    ),
    "attn_prob_max": Node(
        "Attention on the max",
        "v",
        ("attn_prob_max_given_last",),
        r"a_m \sim \textstyle\sum_t \Pr[x_k = t \mid v] \cdot (a_m \mid x_k = t)",
        "The attention on the maximum, mixed over every last token.",
        kind="probability",
    ),
    "attn_prob_other": Node(
        "Attention on another",
        "v",
        ("attn_prob_other_given_last",),
        r"a_i \sim \textstyle\sum_t \Pr[x_k = t \mid v] \cdot (a_i \mid x_k = t)",
        "The attention on one other token, mixed over every last token.",
        kind="probability",
    ),
    "value_max": Node(
        "Value of the max",
        "logit",
        ("EVOU", "PVOU"),
        r"\mathrm{EVOU}_{v,\,\ell} + \mathrm{PVOU}_{m,\,\ell}",
        "What the maximum would add to logit ℓ if it had all the attention.",
    ),
    "EVOU_other": Node(
        "Other's token value",
        "logit",
        ("EVOU",),
        r"\mathrm{EVOU}_{x_i,\,\ell}, \quad x_i < v",
        "The part of another token's value that comes from which token it is.",
    ),
    "PVOU_other": Node(
        "Other's position value",
        "logit",
        ("PVOU",),
        r"\mathrm{PVOU}_{i,\,\ell}",
        "The part of another token's value that comes from its position i.",
    ),
    "value_other": Node(
        "Value of another",
        "logit",
        ("EVOU_other", "PVOU_other"),
        r"\mathrm{EVOU}_{x_i,\,\ell} + \mathrm{PVOU}_{i,\,\ell}",
        "What one other token would add to logit ℓ if it had all the attention.",
        "pair",
    ),
    "max_term": Node(
        "Term of the max",
        "logit",
        ("attn_prob_max", "value_max"),
        r"a_m \, (\mathrm{EVOU}_{v,\,\ell} + \mathrm{PVOU}_{m,\,\ell})",
        "What the maximum adds to logit ℓ: its attention times its value.",
        "pair",
    ),
    "other_term": Node(
        "Term of another",
        "logit",
        ("attn_prob_other", "value_other"),
        r"a_i \, (\mathrm{EVOU}_{x_i,\,\ell} + \mathrm{PVOU}_{i,\,\ell})",
        "What one other token adds to logit ℓ: its attention times its value.",
        "pair",
    ),
    "others_term": Node(
        "Term of all others",
        "logit",
        ("other_term",),
        r"\textstyle\sum_{i \ne m} a_i \, (\mathrm{EVOU}_{x_i,\,\ell} + \mathrm{PVOU}_{i,\,\ell})",
        "What the k − 1 other tokens add to logit ℓ together.",
        "copies",
    ),
    "attn_term": Node(
        "Attention's output",
        "logit",
        ("max_term", "others_term"),
        r"\textstyle\sum_{i} a_i \, (\mathrm{EVOU}_{x_i,\,\ell} + \mathrm{PVOU}_{i,\,\ell})",
        "All that attention adds to logit ℓ.",
        "pair",
    ),
    "EU_term": Node(
        "Last token's term",
        "logit",
        ("EU",),
        r"\mathrm{EU}_{x_k,\,\ell}",
        "What the last token adds to logit ℓ directly, without attention.",
    ),
    "logits": Node(
        "Logit",
        "logit",
        ("attn_term", "EU_term", "PU"),
        r"z_\ell = \text{max's term} + \text{others' term}"
        r" + \mathrm{EU}_{x_k,\,\ell} + \mathrm{PU}_{k,\,\ell}",
        "The model's score for answering ℓ.",
        "pair",
    ),
    "correct_logit": Node(
        "Correct logit",
        "v",
        ("logits",),
        r"z_v",
        "The logit of the right answer, v.",
        kind="log",
    ),
    "against_correct": Node(
        "Against the answer",
        "v",
        ("logits",),
        r"\log \textstyle\sum_{\ell \ne v} e^{z_\ell}",
        "What the right answer competes with in the final softmax: all the wrong ones.",
        "copies",
        "log",
    ),
    "output": Node(
        "Final probability",
        "v",
        ("correct_logit", "against_correct"),
        r"\mathrm{output}_v = e^{z_v} \big/ "
        r"\big(e^{z_v} + \textstyle\sum_{\ell \ne v} e^{z_\ell}\big)",
        "The probability that the model gives to the right answer. Its mean is Aᵥ.",
        "pair",
        "probability",
    ),
}
