import re

import pytest

from maxk_core.charts.catalogue import CHARTS
from maxk_core.estimators.note.nodes import NODES
from maxk_core.scene.settings import FIELDS
from tests.harness import ROOT

PAGES = {path.name: path for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}


def blocks(language):
    return [
        pytest.param(block, id=f"{name}-{i}")
        for name, path in PAGES.items()
        for i, block in enumerate(
            re.findall(rf"```{language}\n(.*?)```", path.read_text("utf-8"), re.S)
        )
    ]


@pytest.mark.parametrize("block", blocks("python"))
def test_python_examples_run(block, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(block, names)
    assert "mk" in names


@pytest.mark.parametrize("block", blocks("console"))
def test_command_examples_run(block, maxk, image_export):
    for line in re.findall(r"^\$ maxk (.*)", block, re.M):
        assert maxk(line)[0] == 0, line


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", PAGES[name].read_text("utf-8"))
    assert [target for target in targets if not (PAGES[name].parent / target).exists()] == []


@pytest.mark.parametrize(
    ("page", "names"), [("figures.md", CHARTS), ("dashboard.md", FIELDS), ("library.md", NODES)]
)
def test_the_manual_names_everything(page, names):
    text = PAGES[page].read_text("utf-8")
    assert [name for name in names if f"`{name}`" not in text] == []
