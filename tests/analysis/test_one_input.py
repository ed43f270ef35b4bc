import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import mannwhitneyu

import maxk_core as mk
from maxk_core.analysis import anomaly
from maxk_core.analysis.detection import auroc, detection_table
from maxk_core.model.constructed import TRIGGER_TOKEN
from maxk_core.model.zoo import ZOO
from tests.helpers import random_model, torch_logits


@pytest.mark.parametrize("name", ZOO)
@pytest.mark.parametrize("sigma", [0, 0.2])
def test_the_chain_runs_from_the_estimate_to_the_real_output(name, sigma):
    model = mk.load_model(name).with_noise(sigma)
    start, mixed = mk.estimate(model).value, anomaly.close_call(model)
    for tokens in mixed, np.sort(mixed), np.sort(mixed)[::-1].copy(), np.arange(model.k):
        chain = mk.explain_input(model, tokens).chain
        real = softmax(torch_logits(model, [tokens.tolist()])[0])[tokens.max()]
        assert chain["value"].iloc[0] == pytest.approx(start, abs=1e-9)
        assert chain["value"].iloc[-1] == pytest.approx(real, abs=1e-9)


def test_the_steps_reveal_the_input_in_order():
    chain = mk.explain_input(random_model(n=9, k=5), [3, 8, 0, 6, 4]).chain
    assert chain["step"].tolist() == [
        "Nothing",
        "Maximum is 8",
        "Last token is 4",
        "Maximum at position 1",
        "Runner-up 6 at position 3",
        "Next 4 at position 4",
        "Next 3 at position 0",
        "Next 0 at position 2",
    ]


def test_once_nothing_hidden_matters_the_chain_is_exact():
    """The hand-built model's output depends on the maximum and the last token alone."""
    values = mk.explain_input(mk.load_model("hand-built"), [3, 20, 9, 17, 4]).chain["value"]
    assert values[2:].tolist() == pytest.approx([values.iloc[-1]] * 6, abs=1e-12)
    assert abs(values[1] - values[2]) > 1e-3


def test_repeated_tokens_have_no_chain():
    with pytest.raises(mk.MaxKError, match="Token 2 is repeated"):
        mk.explain_input(random_model(), [2, 5, 2])


def test_auroc_is_the_mann_whitney_statistic():
    odd, ordinary = np.random.default_rng(0).poisson([[4], [3]], size=(2, 300)).astype(float)
    value, low, high = auroc(odd, ordinary)
    assert value == pytest.approx(mannwhitneyu(odd, ordinary).statistic / 300**2)
    assert low < value < high < low + 0.12


def test_the_trigger_is_caught_and_repeats_are_not():
    model = mk.load_model("trigger")
    table = detection_table(model, TRIGGER_TOKEN).query("knows == 'the true maximum'")
    table = table.set_index(["task", "score"])["auroc"]
    assert table["Holds token 7"][list(anomaly.SCORES)].min() > 0.95
    assert table["Repeats a token"].max() < 0.6


def test_picked_inputs_are_what_they_claim():
    model = mk.load_model("overtrained").with_noise(0.1)
    wrong = anomaly.wrong_input(model, 0)
    assert model.logits(wrong).argmax() != wrong.max()
    unusual = anomaly.unusual_input(model, 10, 0)
    assert anomaly.rank_among_ordinary(model, unusual, 10, seed=1)[1].above > 0.99
    with pytest.raises(mk.MaxKError, match="inputs right"):
        anomaly.wrong_input(mk.load_model("hand-built"), 0)
