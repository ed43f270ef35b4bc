import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import ndtr

import maxk_core as mk
from maxk_core.analysis.surprise import check
from maxk_core.analysis.surprise.channel import Block, Depth, Factored, channel, rms
from maxk_core.analysis.surprise.readings import READINGS, reading_of
from maxk_core.analysis.surprise.result import surprise, verdict
from maxk_core.analysis.surprise.trials import Trial
from maxk_core.model.circuits import CIRCUITS
from tests.helpers import every_input, random_model

N = 6


def constant_model():
    """k = n, so the maximum is always the top token. Only P's sign and U's top entry say so."""
    zero = np.zeros((1, 1))
    return mk.Model(np.zeros((N, 1)), np.ones((N, 1)), *[zero] * 4, 1000 * np.eye(N)[-1:])


@pytest.fixture(scope="module")
def result():
    return surprise(constant_model(), 0.9)


def bits_of(result):
    return result.totals.set_index("reading")["bits"]


def audited(result, reading, draws, samples):
    """The mean and standard error that a user finds, through the public interface alone."""
    truths = [mk.ground_truth(result.blurred(reading, s), samples, s).value for s in range(draws)]
    return np.mean(truths), np.std(truths) / np.sqrt(draws)


@pytest.mark.parametrize("bits", [0, 0.25, 1, 3.5])
def test_the_channel_carries_its_bits_and_keeps_the_size(bits):
    matrix, noise = np.random.default_rng(0).standard_normal((2, 400, 500))
    matrix *= 3
    read = channel(matrix, bits, noise)
    correlation = np.corrcoef(matrix.ravel(), read.ravel())[0, 1]
    assert -np.log2(1 - correlation**2) / 2 == pytest.approx(bits, abs=0.015)  # mutual information
    assert rms(read) == pytest.approx(3, rel=0.01)


def test_a_block_costs_its_numbers_and_each_rms():
    matrix = np.random.default_rng(0).standard_normal((6, 4))
    assert Block("M", matrix).cost(Depth(1.5)) == 1.5 * 24 + 8
    assert Factored("M", matrix).cost(Depth(1.5, 2)) == 1.5 * 2 * (6 + 4) + 3 * 8
    assert Factored("M", matrix).cost(Depth(0, 0)) == 8


def test_two_factors_give_the_best_low_rank_part_and_noise_the_size_of_the_rest():
    rng = np.random.default_rng(0)
    block = Factored("M", rng.standard_normal((6, 5)))
    depth = Depth(1, 2)
    U, S, Vt = np.linalg.svd(block.matrix)
    best = U[:, :2] * S[:2] @ Vt[:2]
    noise = rng.standard_normal((20_000, block.noise_size(depth)))
    assert block.blurred(depth, noise).mean(axis=0) == pytest.approx(0.75 * best, abs=0.03)
    rest = block.blurred(Depth(20, 2), noise) - best
    assert rms(rest) == pytest.approx(rms(block.matrix - best), rel=0.01)


@pytest.mark.parametrize("name", READINGS)
@pytest.mark.parametrize("size", [1, 1e10])  # the second would overflow a float32
def test_a_full_reading_is_the_model_itself(name, size):
    model = random_model(n=9, k=4, d_head=3)
    model = replace(model, **{m: size * matrix for m, matrix in model.weights.items()})
    reading = reading_of(model, name)
    exact = reading.everything(60)
    trial = Trial(reading, exact, 3, 20, np.random.default_rng(0))
    tokens = trial.tokens.reshape(-1, 4)
    real = model.circuits.correct_probability(tokens)
    assert 1 - trial.losses(exact).ravel() == pytest.approx(real, abs=1e-5)
    assert reading.blurred(exact, 0).circuits.correct_probability(tokens) == pytest.approx(real)


def test_biases_are_read_and_paid_for_among_the_weights():
    rng = np.random.default_rng(0)
    biases = {"Q": rng.normal(size=3), "V": rng.normal(size=3), "U": rng.normal(size=9)}
    plain = random_model(n=9, k=4, d_head=3)
    model = replace(plain, biases=biases)
    reading, without = reading_of(model, "weights"), reading_of(plain, "weights")
    extra = reading.cost(reading.everything(2)) - without.cost(without.everything(2))
    assert extra == 2 * (3 + 3 + 9) + 3 * 8
    unread = reading.blurred(reading.nothing, seed=0)
    assert not np.allclose(unread.biases["U"], biases["U"])
    for name in READINGS:
        reading = reading_of(model, name)
        exact = reading.everything(60)
        trial = Trial(reading, exact, 3, 20, rng)
        tokens = trial.tokens.reshape(-1, 4)
        real = model.circuits.correct_probability(tokens)
        assert 1 - trial.losses(exact).ravel() == pytest.approx(real, abs=1e-5)
        assert reading.blurred(exact, 0).circuits.correct_probability(tokens) == pytest.approx(real)


def test_a_model_that_is_all_bias_pays_for_that_alone():
    model = replace(constant_model(), U=np.zeros((1, N)), biases={"U": 1000 * np.eye(N)[-1]})
    blocks = surprise(model, 0.9).blocks
    assert blocks.query("bits_each > 0")["block"].tolist() == ["b_U", "PU", "PU"]


@pytest.mark.parametrize(("n", "k"), [(5, 2), (3, 3)])
def test_with_repeats_the_accuracies_are_those_of_every_input(n, k):
    eye, zero = np.eye(n), np.zeros((n, n))
    rising = np.tile(3.0 * np.arange(n), (n, 1))
    model = mk.Model(eye, zero[:k], rising, eye, 8 * eye, eye, eye).with_inputs("repeats")
    tokens = np.array(every_input(n, k, "repeats"))
    result = surprise(model, 0.7)
    for row in result.totals.itertuples():
        draws = [result.blurred(row.reading, seed) for seed in range(200)]
        assert draws[0].inputs == model.inputs
        truths = [draw.circuits.correct_probability(tokens).mean() for draw in draws]
        stderr = np.std(truths) / np.sqrt(len(truths))
        assert row.low - 3 * stderr < np.mean(truths) < row.high + 3 * stderr
        assert row.low >= 0.7


def test_a_claim_is_about_the_models_own_inputs():
    """With repeats, the top token is the maximum only if it is there: 1 - (5/6)^6 of the time."""
    model = constant_model().with_inputs("repeats")
    with pytest.raises(mk.MaxKError, match=r"above this model's own accuracy, 0\.6651"):
        surprise(model, 0.9)
    for name in READINGS:
        reading = reading_of(model, name)
        trial = Trial(reading, reading.nothing, 10_000, 1, np.random.default_rng(0))
        assert 1 - trial.losses(reading.nothing).mean() == pytest.approx(1 / N, abs=0.011)


def test_the_totals_are_near_the_fewest_bits_that_a_closed_form_allows(result):
    bits = np.arange(0, 3, 0.01)
    z = np.linspace(-8, 8, 801)[:, None]
    signal = np.sqrt(4**bits - 1)

    def top_wins(lead):
        """One of N standard normals has this lead."""
        return (np.exp(-(z**2) / 2) * ndtr(z + lead) ** (N - 1)).sum(0) / np.exp(-(z**2) / 2).sum()

    def signed(sign, lead):
        return ndtr(sign) * top_wins(lead) + ndtr(-sign) * top_wins(-lead)

    centred = signal * N / np.sqrt(N - 1)
    pairs = signed(signal[:, None], signal * np.sqrt(N)) >= 0.9
    fewest = {
        "weights": (N * np.add.outer(bits, bits)[pairs].min(), 7 * 8),
        "entries": (N * bits[top_wins(centred) >= 0.9].min(), 6 * 8),
        "low-rank": ((N + 1) * bits[signed(signal, centred) >= 0.9].min(), 8 * 8),
    }
    for name, (needed, overhead) in fewest.items():
        assert 0.99 * needed <= bits_of(result)[name] - overhead <= 1.3 * needed


def test_the_blocks_add_up_and_only_those_that_matter_are_read(result):
    assert result.blocks.groupby("reading")["bits"].sum().to_dict() == bits_of(result).to_dict()
    assert result.blocks.query("bits_each > 0")["block"].tolist() == ["P", "U", "PU", "PU"]
    assert (result.totals["low"] >= 0.9).all()
    assert len(repr(result).splitlines()) == 4


def test_a_seed_decides_the_result_and_each_blurred_model(result):
    model = constant_model()
    first = check.account(model, "entries", 0.9, seed=0)
    assert first == result.accounts["entries"] != check.account(model, "entries", 0.9, seed=1)
    a, b, c = (result.blurred("entries", seed).fingerprint for seed in (0, 0, 1))
    assert a == b != c


def test_a_search_that_overrates_its_plans_is_caught_and_stepped_back_from(monkeypatch):
    honest = check.Search.loss
    monkeypatch.setattr(check.Search, "loss", lambda self, plan: honest(self, plan) / 3)
    account = check.account(constant_model(), "entries", 0.8, seed=5)
    reading = reading_of(constant_model(), "entries")
    trial = Trial(reading, account.plan, 20_000, 1, np.random.default_rng(0))
    assert 0.8 <= account.low < 1 - trial.losses(account.plan).mean() < account.high


def test_chance_costs_only_the_sizes_and_is_exact():
    model = constant_model()
    result = surprise(model, 1 / N)
    assert bits_of(result).tolist() == [56, 48, 48]
    for name in READINGS:
        reading = reading_of(model, name)
        trial = Trial(reading, reading.nothing, 10_000, 1, np.random.default_rng(0))
        assert 1 - trial.losses(result.accounts[name].plan).mean() == pytest.approx(
            1 / N, abs=0.011
        )


@pytest.mark.parametrize(
    ("claim", "message"),
    [
        (0.99, "above this model's own accuracy, 0.930"),
        (0.93, "too near"),
        (99, "from 0 to 1"),
        (float("nan"), "from 0 to 1"),
        ("0.5", "from 0 to 1"),
    ],
)
def test_a_claim_out_of_reach_is_refused(claim, message):
    with pytest.raises(mk.MaxKError, match=message):
        surprise(mk.load_model("hand-built"), claim)


def test_edited_circuits_have_no_budget(result):
    edited = surprise(constant_model().with_circuits(EU=np.zeros((N, N))), 0.1)
    assert edited.totals["reading"].tolist() == ["entries", "low-rank"]
    assert "no budget" in verdict(0.9, bits_of(edited).to_dict())
    with pytest.raises(mk.MaxKError, match="were edited"):
        edited.blurred("weights")
    with pytest.raises(mk.MaxKError, match="one of weights, entries, low-rank"):
        result.blurred("lowrank")
    assert sorted(result.blurred("entries").edited) == sorted(CIRCUITS)


def test_the_verdict_follows_the_totals():
    standing = {50: "within budget", 104: "about at budget", 200: "over budget"}
    for entries, low_rank in itertools.product(standing, repeat=2):
        sentence = verdict(0.9, {"weights": 100, "entries": entries, "low-rank": low_rank})
        assert f"does, is {standing[entries]} ({entries} bits" in sentence
        assert f"low rank is {standing[low_rank]} ({low_rank} bits" in sentence
        assert ("within 10% of it" in sentence) == (104 in (entries, low_rank))


@pytest.mark.slow
def test_a_user_who_averages_blurred_models_finds_the_reported_accuracy():
    result = surprise(mk.load_model("hand-built"), 0.7)
    for row in result.totals.itertuples():
        mean, stderr = audited(result, row.reading, 100, 500)
        assert row.low - 3 * stderr < mean < row.high + 3 * stderr
        assert row.low >= 0.7


@pytest.mark.slow
def test_the_notes_model_beats_the_first_figures_and_meets_its_claim(reference):
    result = surprise(mk.load_model(reference / "checkpoints" / "k10-15000-steps.pth"), 0.99)
    for name, earlier in {"weights": 17_048, "entries": 29_776, "low-rank": 4_044}.items():
        assert bits_of(result)[name] <= 1.15 * earlier
        mean, stderr = audited(result, name, 150, 1000)
        assert mean + 2 * stderr > 0.99
    assert "does, is over budget" in result.verdict
    assert "low rank is within budget" in result.verdict
