import json

import maxk_core as mk


def test_the_command_prints_what_the_library_finds(maxk):
    got = mk.surprise(mk.load_model("hand-built"), 0.9)
    code, out, _ = maxk("surprise hand-built --accuracy 0.9")
    assert (code, repr(got) in out, "not the note's" in out) == (0, True, True)
    found = json.loads(maxk("surprise hand-built --accuracy 0.9 --json")[1])
    assert found["totals"] == got.totals.to_dict("records")
    assert found["blocks"] == got.blocks.to_dict("records")


def test_the_default_claim_is_refused_for_a_model_below_it(maxk):
    code, out, error = maxk("surprise hand-built")
    assert (code != 0, out) == (True, "")
    assert "0.99 is above this model's own accuracy" in error
