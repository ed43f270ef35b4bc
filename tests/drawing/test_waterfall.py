import pandas as pd

from maxk_core.drawing.waterfall import waterfall


def test_a_change_has_its_own_sign_or_none_if_it_rounds_to_nothing():
    changes = pd.Series([0, 0.2, -0.1, -1e-7, 1e-7])
    table = pd.DataFrame(
        {"step": list("abcde"), "value": 0.5 + changes.cumsum(), "change": changes}
    )
    labels = waterfall(table, "Accuracy", [])["layout"]["yaxis"]["ticktext"]
    shown = [label.partition("(")[2].partition(")")[0] for label in labels]
    assert shown == ["", "+20.0 pt", "−10.0 pt", "0.0 pt", "0.0 pt"]
