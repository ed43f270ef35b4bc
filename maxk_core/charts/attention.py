"""The Attention page: scores and shares of attention, as in the note's section 3.3."""

from maxk_core.charts.intermediates import node_chart

SCORE_MAX = node_chart(
    "score-max",
    node="attn_presoft_max",
    title="Score of the maximum",
    reading="A higher score draws more attention; each bin holds 1/b of the inputs.",
)
SCORE_OTHER = node_chart(
    "score-other",
    node="attn_presoft_other",
    title="Score of another token",
    reading="The further this lies below the maximum's score, the less attention is lost.",
)
ON_MAX = node_chart(
    "attention-max",
    node="attn_prob_max_given_last",
    title="Attention on the maximum",
    reading="Near 1 the maximum takes all the attention; in the left tail it has to share.",
    predicted="attn_prob_max",
)
ON_OTHER = node_chart(
    "attention-other",
    node="attn_prob_other_given_last",
    title="Attention on another token",
    reading="Near 0 a token is ignored; the right tail is where it rivals the maximum.",
)
