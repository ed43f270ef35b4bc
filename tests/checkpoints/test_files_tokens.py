"""A config that shows special tokens is refused or warned of, by the names of its keys."""

import pytest

from maxk_core.checkpoints.files import read_model
from maxk_core.checkpoints.loading import load_model
from maxk_core.errors import MaxKError
from tests.checkpoints.saving import WRITERS, lens, modules
from tests.helpers import random_model

WEIGHTS = modules(model=random_model(n=16, k=7, d=4))
MARKERS = {"vocab_size": 16, "max_seq_len": 7, "num_range": 13, "list_len": 3}


def notes_with(config):
    return " ".join(load_model({"model": WEIGHTS, "config": config}).notes)


@pytest.mark.parametrize("write", WRITERS)
def test_fewer_numbers_than_tokens(write):
    with pytest.raises(MaxKError, match=r"special tokens: '\S*config.num_range' is 13.*16 tokens"):
        read_model(write({**WEIGHTS, "config": MARKERS}), "markers.pt")


@pytest.mark.parametrize(
    "config",
    [
        {"n_numbers": 15},
        {"NUM_VALUES": "13"},
        {"vocab_size": 13.0},
        {"bos_token_id": 13, "sep_token_id": 14, "pad_token_id": 0},
        {"eos_token": 15},
        {"eos_token_id": [50256, 15]},
        {"padding_idx": 15},
        {"num_range": 13, "pad_token_id": 0},
    ],
    ids=str,
)
def test_a_clear_sign_is_refused_until_its_keys_are_unset(config):
    with pytest.raises(MaxKError, match=r"special tokens.*set those keys to None") as caught:
        notes_with(config)
    for key in config:
        assert f"'config.{key}'" in str(caught.value)
    assert "suggests" not in notes_with(dict.fromkeys(config))


@pytest.mark.parametrize(
    "config",
    [
        {"pad_token_id": 0},
        {"eos_token_id": 2},
        {"num_range": 16, "pad_token_id": 15},
        {"eos_token": "<eos>"},
        {"BOS": 13},
        {"use_bos": True},
        {"n_special_tokens": 3},
        {"special_tokens": ["BOS", "SEP"]},
        {"max_value": 12},
        {"n_tokens": 13},
        {"n_numbers": 5},
    ],
    ids=str,
)
def test_a_doubtful_sign_is_warned_of(config):
    notes = notes_with(config)
    assert f"suggests special tokens: 'config.{list(config)[-1]}'" in notes


@pytest.mark.parametrize(
    "config",
    [
        {"bos_token_id": 50256, "eos_token_id": 16, "pad_token_id": None},
        {"pad_token_id": -100, "sep_token_id": "-1", "eos_token": ""},
        {"use_bos": False, "n_special_tokens": 0, "special_tokens": [], "bos_token": False},
        {"num_range": 16, "vocab_size": 16, "max_value": 15},
        {"n_numbers": 7, "start_idx": 3, "max_token_id": 15, "default_prepend_bos": True},
    ],
    ids=str,
)
def test_other_settings_are_no_sign(config):
    assert "suggests" not in notes_with(config)


def test_a_metric_is_no_sign():
    model = load_model({"model": WEIGHTS, "results": {"n": 5, "max_value": 3}})
    assert "suggests" not in " ".join(model.notes)


def test_a_vocabulary_does_not_make_a_config_transformer_lenss():
    model = load_model({"model": lens(), "config": {"vocab_size": 7}})
    assert model.scale_source.startswith("assumed")
