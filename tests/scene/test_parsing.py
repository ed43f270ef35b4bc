from dataclasses import replace

import pytest

from maxk_core import MaxKError
from maxk_core.scene import parsing
from maxk_core.scene.settings import FIELDS, Settings, parse


@pytest.mark.parametrize(
    "text",
    [
        "3 14 5",
        "3,14,5",
        "3, 14, 5,",
        "3, 14,5",
        "3;14; 5",
        "3\r\n14\r\n5\r\n",
        "3\t14\t5",
        "\ufeff3\u00a014\u200b 5",
        "３，１４，５",
        "[3, 14, 5]",
        "(3 14 5)",
        "['3', '14', '5']",
        "tensor([[ 3, 14,\n  5]], device='cuda:0')",
        "torch.tensor([3., 14., 5.], dtype=torch.float32)",
        "array([ 3, 14,  5], dtype=int32)",
        "[np.int64(3), np.int64(14), np.int64(5)]",
    ],
)
def test_lists_as_people_paste_them(text):
    assert parsing.tokens(text, n=64, k=3).tolist() == [3, 14, 5]
    if text != "3, 14,5":
        assert parsing.numbers(text).tolist() == [3, 14, 5]


@pytest.mark.parametrize("text", ["10000", "10,000", "10 000", "10\u202f000", "10'000", "1e4"])
def test_a_count_may_have_thousands_marks(text):
    assert Settings(steps=text).steps == 10_000


def test_a_point_that_may_be_a_thousands_mark_is_named():
    with pytest.raises(MaxKError, match="ambiguous"):
        Settings(steps="10.000")


def test_signs_decimals_and_exponents():
    assert parsing.numbers("−1.5, .25,+2e-1 3.").tolist() == [-1.5, 0.25, 0.2, 3]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,5", "'1,5' is ambiguous"),
        ("1,5; 2,5", "ambiguous"),
        ("1,5 2,5", "ambiguous"),
        ("1,5, 2,5", "ambiguous"),
        ("1.234,5 7", "ambiguous"),
        ("1,234.5 7", "ambiguous"),
        ("1,000,000 2", "ambiguous"),
        ("1,000, 2", "ambiguous"),
        ("1,000,2", "ambiguous"),
        ("1,500, 2,5,6", "'1,500' is ambiguous"),
        ("10², 3", "not an ordinary digit"),
        ("1 (3) 2", "negative"),
        ("1,,2", "two commas"),
        ("1 nan", "'nan' is not a finite number"),
        ("1 ... 9", "not a finite number"),
        ("1e999", "between"),
        ("[]", "no numbers"),
        ("1 " * 9000, "limit"),
    ],
)
def test_doubtful_numbers_are_named(text, cause):
    with pytest.raises(MaxKError, match=cause):
        parsing.numbers(text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1 2", "k=3 tokens, not 2"),
        ("1,2", "k=3 tokens, not 2"),
        ("1 2 64", "Token 64 is out of range"),
        ("1 2 -3", "Token -3"),
        ("1 2 3.5", "'3.5' is not a whole number"),
        ("1,5; 2", "'1,5' is ambiguous"),
        ("1 2,5", "'2,5' is ambiguous"),
        ("1,000, 2", "'1,000' is ambiguous"),
        ("1 2 1e30", "whole number"),
    ],
)
def test_doubtful_tokens_are_named(text, cause):
    with pytest.raises(MaxKError, match=cause):
        parsing.tokens(text, n=64, k=3)


def test_settings_survive_a_link():
    settings = Settings(
        sigma=0.1 + 0.2,
        v=5,
        tokens="1, 2",
        series=('a, "b".pt', "c d"),
        edit="eu:zero EQKE:rank2",
        patch=["output"],
        pin_edit=(),
        present=True,
        beside=False,
        rho=-0.35,
    )
    assert parse(settings.as_text(FIELDS)) == (settings, [])


def test_each_bad_value_is_reported_and_the_rest_kept():
    settings, problems = parse(
        {"sigma": "0,2", "bins": "0", "seed": "7", "sigam": "1", "axis": "x"}
    )
    assert settings == Settings(seed=7)
    assert [problem.split(":")[0] for problem in problems] == [
        "sigma=0,2",
        "bins=0",
        "sigam=1",
        "axis=x",
    ]


def test_released_links_keep_their_meaning():
    """Links leave defaults out. Add to this list, but never change what is in it."""
    released = (
        "model=overtrained sigma=0.1 seed=0 bins=10 method=paper samples=10000 axis=auto "
        "style=histogram sweep=scatter draws=100 beside=1 view=graph node=output scope=overall "
        "part=chain step=1 x=normal y=skewed op=sum stage=pair rho=0.0 copies=9 tab=zoo k=10 n=64 "
        "d=32 steps=2000 train_seed=0 present=0"
    )
    pairs = dict(pair.split("=") for pair in released.split())
    assert pairs == Settings().as_text(pairs)
    unset = "scale v last logit tokens pin_model pin_sigma pin_seed pin_bins pin_method pin_scale"
    assert set(unset.split()) <= FIELDS.keys()


def test_settings_are_valid_however_they_are_built():
    assert Settings(bins="3", samples=1e3, step=2, beside=0) == replace(
        Settings(), bins=3, samples=1000, step="2", beside=False
    )
    for name, value in {"bins": 0, "sigma": None, "method": "best", "axis": 1, "x": 3}.items():
        with pytest.raises(MaxKError, match=f"^{name}={value}: "):
            replace(Settings(), **{name: value})


@pytest.mark.parametrize(
    "given",
    [
        {"method": "refined", "patch": "output"},
        {"method": "refined", "sums": "chain"},
        {"pin_method": "refined", "pin_patch": "output"},
        {"method": "refined", "pin_bins": 2, "pin_prefixes": "direct"},
    ],
    ids=str,
)
def test_a_choice_that_the_method_lacks_is_dropped_and_reported(given):
    settings, problems = parse(given)
    assert settings == Settings(**given)
    assert (settings.pinned() or settings).estimator.name == "refined"
    assert problems == [f"{[*given][-1]} does not apply to refined, which has no binned steps."]
