"""What docs/guides/lesson.md tells a teacher to say.

test_tasks.py holds the rows on the steps. The two charts that take longest are checked in
ui/test_teaching.py, whose server has computed them already.
"""

import re
from urllib.parse import parse_qsl

from maxk_core.charts.catalogue import CHARTS
from maxk_core.charts.sandbox import RHO
from maxk_core.parameters import PARAMETERS
from maxk_core.tour.steps import tour_steps
from tests.harness import ROOT
from tests.helpers import scene_from

PLAN = (ROOT / "docs" / "guides" / "lesson.md").read_text(encoding="utf-8")
LINKS = {
    title: scene_from(**dict(parse_qsl(query)))
    for title, query in re.findall(r"\[([^]]*)\]\(http://localhost:8501/\w*\?([^)]*)\)", PLAN)
}


def table(chart, scene):
    return CHARTS[chart].whole_table(CHARTS[chart].scene(scene))


def test_the_plan_visits_every_step():
    assert {scene[PARAMETERS["step"]] for scene in LINKS.values()} - {None} == {
        *tour_steps(),
        "sandbox",
    }


def test_the_correlation_moves_the_truth_and_not_the_bins():
    scene = LINKS["A false presumption"]
    before, after = (
        table("sandbox", scene.at({RHO: rho})).groupby("series") for rho in (-0.9, 0.9)
    )
    assert before.get_group("mean")["x"].tolist() == after.get_group("mean")["x"].tolist()
    assert before.get_group("truth")["y"].max() > 3 * after.get_group("truth")["y"].max()


def test_the_wrong_logits_are_high_when_the_right_one_is_low():
    assert table("joint", LINKS["The false presumption, in the model"])["correlation"][0] < -0.5


def test_one_fact_gives_the_mistake_away():
    chain = table("chain", LINKS["One input"])
    assert (chain["change"].min() < -0.9, chain["value"].iloc[-1] < 0.5) == (True, True)
