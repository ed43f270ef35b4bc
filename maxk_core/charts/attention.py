"""Section 3.3's distributions: attention scores, and shares of attention."""

from maxk_core.charts.intermediates import node_chart

SCORE_MAX = node_chart(
    "score-max",
    "attn_presoft_max",
    "Score of the maximum",
    "A higher score draws more attention; each bin holds 1/b of the inputs.",
)
SCORE_OTHER = node_chart(
    "score-other",
    "attn_presoft_other",
    "Score of another token",
    "The further this lies below the maximum's score, the less attention is lost.",
)
ON_MAX = node_chart(
    "attention-max",
    "attn_prob_max_given_last",
    "Attention on the maximum",
    "Near 1 the model looks only at the maximum; the left tail is where it looks away.",
    predicted="attn_prob_max",
)
ON_OTHER = node_chart(
    "attention-other",
    "attn_prob_other_given_last",
    "Attention on another token",
    "Near 0 a token is ignored; the right tail is where it rivals the maximum.",
)
