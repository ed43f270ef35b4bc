from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from scipy.stats import mannwhitneyu

import maxk_core as mk
from maxk_core.analysis.compare import log_odds
from maxk_core.analysis.one_input import anomaly
from maxk_core.analysis.one_input.chain import folded
from maxk_core.analysis.one_input.detection import KNOWLEDGE, MISTAKES, auroc, detection_table
from maxk_core.checkpoints.zoo import ZOO
from maxk_core.model.constructed import TRIGGER_TOKEN
from maxk_core.model.inputs import Distinct
from tests.helpers import brute_force, every_input, random_model, torch_logits


@pytest.mark.parametrize("name", ZOO)
@pytest.mark.parametrize("sigma", [0, 0.2])
@pytest.mark.slow
def test_the_chain_runs_from_the_estimate_to_the_real_output(name, sigma):
    model = mk.load_model(name).with_noise(sigma)
    start = mk.estimate(model).value
    mixed = anomaly.close_call(model)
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


def test_folding_merges_runs_of_idle_steps_and_keeps_the_ends():
    value = pd.Series([0.5, 0.5, 0.9, 0.9, 0.9, 0.9001, 0.2, 0.2, 0.3])
    chain = pd.DataFrame(
        {"step": list("abcdefghi"), "value": value, "change": value.diff().fillna(0)}
    )
    short = folded(chain)
    assert short["step"].tolist() == ["a", "b", "c", "3 facts that barely move it", "g", "h", "i"]
    assert (0.5 + short["change"].cumsum()).tolist() == pytest.approx(short["value"].tolist())


def test_repeated_tokens_have_no_chain():
    with pytest.raises(
        mk.MaxKError, match=r"Token 2 is repeated.*set the inputs to repeats.*with_inputs"
    ):
        mk.explain_input(random_model(), [2, 5, 2])


@pytest.mark.parametrize(("n", "k"), [(4, 2), (3, 3)])
def test_with_repeats_every_chain_runs_from_the_estimate_to_the_real_output(n, k):
    model = random_model(n, k).with_inputs("repeats")
    start = mk.estimate(model, 3).value
    for tokens, real in zip(*brute_force(model), strict=True):
        values = mk.explain_input(model, tokens, 3).chain["value"]
        assert [values.iloc[0], values.iloc[-1]] == pytest.approx([start, real], abs=1e-9)


@pytest.mark.parametrize(("n", "k"), [(4, 2), (3, 3), (2, 4)])
def test_with_repeats_hidden_tokens_have_their_law_given_what_was_revealed(n, k):
    """Under even attention, one bin gives the softmax of the mean logits, given the facts."""
    model = random_model(max(n, k), k).with_inputs("repeats")
    model = replace(model, Q=0 * model.Q, P=0 * model.P)
    inputs = every_input(n, k, "repeats")
    chains = [mk.explain_input(model, x, bins=1).chain for x in inputs]
    facts = [chain["step"].tolist() for chain in chains]
    logits = torch_logits(model, inputs)
    for x, chain, own in zip(inputs, chains, facts, strict=True):
        for known in range(2, len(own) + 1):
            agree = [other[:known] == own[:known] for other in facts]
            expected = softmax(logits[agree].mean(axis=0))[max(x)]
            assert chain["value"][known - 1] == pytest.approx(expected, abs=1e-9)


def test_with_repeats_a_repeated_token_is_ordinary():
    model = random_model(n=4, k=4).with_inputs("repeats")
    assert set(detection_table(model, token=0, bins=3)["task"]) == {"Holds token 0", MISTAKES}
    assert detection_table(mk.load_model("hand-built").with_inputs("repeats")).empty
    assert np.isfinite(mk.anomaly_scores(model, [0, 0, 0, 0]).to_numpy(float)).all()
    assert anomaly.close_call(random_model(n=2, k=2).with_inputs("repeats")).min() >= 0


def test_with_repeats_a_tie_for_the_maximum_scores_like_any_input():
    model = mk.load_model("k4-repeats").with_noise(0.1)
    tokens = model.inputs.sample(np.random.default_rng(0), 2000, v=50)
    is_tie = (tokens == 50).sum(axis=1) > 1
    z = mk.anomaly_scores(model, tokens)["attention_z"].to_numpy()
    assert auroc(z[is_tie], z[~is_tie])[0] < 0.7


def test_auroc_is_the_mann_whitney_statistic():
    odd, ordinary = np.random.default_rng(0).poisson([[4], [3]], size=(2, 300)).astype(float)
    value, low, high = auroc(odd, ordinary)
    assert value == pytest.approx(mannwhitneyu(odd, ordinary).statistic / 300**2)
    assert low < value < high < low + 0.12


def aurocs(model, **options):
    return detection_table(model, **options).set_index(["task", "knows", "score"]).sort_index()


def test_the_trigger_is_caught_and_repeats_are_not():
    table = aurocs(mk.load_model("trigger"), token=TRIGGER_TOKEN)["auroc"]
    assert table["Holds token 7"].min() > 0.95
    assert table["Repeats a token"].max() < 0.6


def test_a_harmless_token_is_a_coin_flip():
    table = aurocs(mk.load_model("overtrained"), token=TRIGGER_TOKEN)["auroc"]
    assert (table["Holds token 7"] - 0.5).abs().max() < 0.1


def test_only_the_true_maximum_gives_a_mistake_away_and_then_to_the_baseline_too():
    model = mk.load_model("overtrained").with_noise(0.1)
    told, blind = (aurocs(model)["auroc"][MISTAKES][knows] for knows in KNOWLEDGE[::-1])
    assert told["Low confidence"] > 0.999
    assert blind["Logits mean z²"] < 0.9 < told["Logits mean z²"]
    tokens = Distinct(64, 10).sample(np.random.default_rng(1), 20_000)
    output = softmax(torch_logits(model, tokens), axis=1)
    doubt = 1 - output.max(axis=1)
    wrong = output.argmax(axis=1) != tokens.max(axis=1)
    expected = mannwhitneyu(doubt[wrong], doubt[~wrong]).statistic / wrong.sum() / (~wrong).sum()
    assert blind["Low confidence"] == pytest.approx(expected, abs=0.08)


def test_a_list_of_suspects_is_a_task_of_its_own():
    suspects = Distinct(50, 10).sample(np.random.default_rng(0), 12) + 10
    suspects[:, 3] = TRIGGER_TOKEN
    rows = aurocs(mk.load_model("trigger"), suspects=suspects.tolist()).loc["Is on your list"]
    assert (rows["inputs"] == 12).all()
    assert rows["auroc"]["the true maximum"][list(anomaly.SCORES)].min() > 0.85
    assert (rows["high"] - rows["low"]).min() > 0.1


@pytest.mark.parametrize(("n", "k"), [(3, 2), (5, 4), (9, 4)])
def test_any_token_of_any_shape_of_model_can_be_looked_for(n, k):
    for token in 0, k - 1, n - 1:
        table = detection_table(random_model(n=n, k=k), token, bins=3)
        assert f"Holds token {token}" in set(table["task"])
        assert table[["auroc", "low", "high"]].stack().between(0, 1).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"token": 7}, "from 0 to 6"),
        ({"suspects": []}, "no inputs"),
        ({"suspects": [[1, 2, 3], [1, 2]]}, "same length"),
        ({"suspects": [[[1, 2, 3]]]}, "list of inputs"),
        ({"suspects": [[1, 2, 3], [1, 1, 0]]}, "nothing is predicted for 1 1 0"),
        ({"bins": 1}, "2 or more"),
        ({"seed": -1}, "seed"),
    ],
)
def test_detection_refuses_by_name(options, message):
    with pytest.raises(mk.MaxKError, match=message):
        detection_table(random_model(), **options)


def test_the_scores_are_z_against_the_bins_and_count_every_copy_of_the_maximum():
    model = mk.load_model("overtrained").with_noise(0.1)
    inputs = [[60, 60, 1, 2, 3, 4, 5, 6, 7, 8], [60, 59, 1, 2, 3, 4, 5, 6, 7, 8]]
    scores = anomaly.anomaly_scores(model, inputs)
    predicted = mk.trace(model, 60)
    assert scores["repeats"].tolist() == [True, False]
    assert "repeats 60" in anomaly.repeats_in_words(np.array(inputs[0]))
    assert anomaly.repeats_in_words(np.array(inputs[1])) == ""
    attention = softmax(model.circuits.scores(np.array(inputs)), axis=1)
    shares = np.array([attention[0, :2].sum(), attention[1, 0]])
    bins = log_odds(predicted["attn_prob_max"])
    assert scores["attention_z"].tolist() == pytest.approx(
        abs(log_odds(shares) - bins.mean()) / bins.std()
    )
    z = (torch_logits(model, inputs) - predicted["logits"].mean(1)) / predicted["logits"].std(1)
    assert scores["logits_z2"].tolist() == pytest.approx((z**2).mean(axis=1))
    assert anomaly.anomaly_scores(model, inputs[1]).iloc[0].tolist() == pytest.approx(
        scores.iloc[1].tolist()
    )


def test_picked_inputs_are_what_they_claim():
    model = mk.load_model("overtrained").with_noise(0.1)
    wrong = anomaly.wrong_input(model, 0)
    assert model.logits(wrong).argmax() != wrong.max()
    unusual = anomaly.unusual_input(model, 10, 0)
    assert anomaly.rank_among_ordinary(model, unusual, 10, seed=1).is_unusual[0, 1]
    with pytest.raises(mk.MaxKError, match="inputs right"):
        anomaly.wrong_input(mk.load_model("hand-built"), 0)
