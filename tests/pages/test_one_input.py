from urllib.parse import urlencode

import numpy as np
import pytest

import maxk_core as mk
from tests.pages.session import Session


@pytest.mark.slow
def test_an_input_is_explained_scored_and_detected():
    one = Session("/input?model=k5&bins=3").set("page-tokens", "tensor([3, 40,  7, 41, 9])")
    assert "Maximum is 41" in str(one.figure("chain")["layout"])
    assert "Positions count from 0" in one.text
    assert "Token 41 is repeated" in one.set("page-tokens", "41 3 7 41 9").text
    assert "This input repeats 41" in one.set("page-part", "anomaly").text
    assert "holds token 20" in one.set("page-part", "detect").set("page-token", "20").text
    assert "holds token 7" in one.set("page-part", "trigger").text
    assert "7" in one.press("Look at an input with the trigger").query["tokens"].split()


def test_a_score_is_called_ordinary_or_unusual_and_a_tie_with_every_input_is_ordinary():
    triggered = Session("/input?model=trigger&sigma=0&part=anomaly&tokens=7+1+2+3+4+5+6+8+9+30")
    assert triggered.numbers[1] == "Unusual"  # though a third of the random inputs hold it too
    rare = Session("/input?model=backdoor&sigma=0&part=anomaly&tokens=20+1+2+3+4+5+6+8+61+12")
    assert rare.numbers == ["Unusual", "Unusual"]
    tied = Session("/input?model=hand-built&sigma=0&part=anomaly&tokens=1+2+20+3+4")
    assert tied.numbers[0] == "Ordinary"
    assert tied.app.metric[0].proto.delta_description.startswith("2,000 of 2,000")


def test_random_does_not_start_over_with_a_new_visit():
    first, second = (Session("/input?bins=1").press("Random").query["tokens"] for _ in range(2))
    assert first != second


def test_the_page_offers_a_button_for_repeats_and_no_flag_or_code():
    text = Session("/input?model=k2&tokens=5+5").text
    assert ("is repeated" in text, "Python" in text, "--" in text) == (True, False, False)


@pytest.mark.slow
def test_the_trigger_is_said_to_be_caught_and_takes_nothing_from_another_model():
    one = Session("/input?part=trigger&model=k4-repeats&inputs=repeats&edit=EU:zero&sigma=0")
    assert one.heading == "One input"
    assert "holds token 7? Yes, with an AUROC of 1.00" in one.text
    assert "repeats a token? No," in one.text


@pytest.mark.slow
def test_each_of_many_suspects_has_its_scores_and_their_address_can_be_reloaded():
    model = mk.load_model("k5")
    suspects = model.inputs.sample(np.random.default_rng(0), 3000, v=60)
    text = "\n".join(" ".join(map(str, tokens)) for tokens in suspects)
    one = Session("/input?model=k5&sigma=0&part=detect&bins=3").set("page-suspects", text)
    scores = mk.anomaly_scores(model, suspects, bins=3)["logits_z2"]
    shown = one.app.dataframe[0].value
    assert shown["Logits mean z²"].tolist() == pytest.approx(scores.tolist())
    assert (shown["Verdict"] == "Unusual").mean() < 0.04  # they are random: 1% by each score
    assert "takes at least 6 suspects" in one.text  # 0.5⁶ is the first power under 2.5%

    address = urlencode(one.query)
    assert len(address) < 300
    assert Session(f"/input?{address}").app.dataframe[0].value.equals(shown)
    assert "no longer holds it" in Session(f"/input?{address}".replace("server-", "server-0")).text
