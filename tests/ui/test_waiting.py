import pytest

import maxk_core as mk
from maxk_core.charts.catalogue import CHARTS
from maxk_core.running import ticks
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import Settings
from maxk_core.ui import waiting


@pytest.mark.parametrize("name", ["scatter", "bins", "sigma", "bounds", "sensitivity", "series"])
def test_on_two_cores_a_pages_first_chart_needs_no_button(name, monkeypatch):
    monkeypatch.setattr(ticks, "CORES", 2)
    assert CHARTS[name].seconds(Scene(Settings(), mk.load_model)) < waiting.UNASKED_IF_IT_FILLS_IN
