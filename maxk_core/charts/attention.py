"""The Attention page: scores and shares of attention, as in the note's section 3.3."""

from maxk_core.charts.chart import register
from maxk_core.charts.steps import step_chart
from maxk_core.scene.settings import PREFIXES, SUMS

SCORE_MAX = register(
    step_chart(
        "score-max",
        step="attn_presoft_max",
        ignores=[PREFIXES, SUMS],
        title="Score of the maximum",
        reading="A higher score draws more attention.",
        page="attention",
    )
)
SCORE_OTHER = register(
    step_chart(
        "score-other",
        step="attn_presoft_other",
        ignores=[SUMS],
        title="Score of another token",
        reading="The further this lies below the maximum's score, the less attention is lost.",
        page="attention",
    )
)
ON_MAX = register(
    step_chart(
        "attention-max",
        step="attn_prob_max_given_last",
        title="Attention on the maximum",
        reading="Near 1 the maximum takes all the attention.",
        predicted="attn_prob_max",
        page="attention",
    )
)
ON_OTHER = register(
    step_chart(
        "attention-other",
        step="attn_prob_other_given_last",
        title="Attention on another token",
        reading="Near 0 a token is ignored, and near 1 it takes all the attention.",
        page="attention",
    )
)
