import ast
import re
import sys

import pytest

import maxk_core as mk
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


def promised(block):
    """By line number, what each print is said to give: the comment on its line, or those below."""
    lines, found = [*block.splitlines(), ""], {}
    for call in ast.walk(ast.parse(block)):
        if isinstance(call, ast.Call) and getattr(call.func, "id", "") == "print":
            beside = lines[call.end_lineno - 1].encode()[call.end_col_offset :].decode()
            below = re.match(r"(\s*#.*\n)*", "\n".join(lines[call.end_lineno :]))[0]
            found[call.lineno] = re.sub(r"(?m)^\s*#", "", beside or below).split()
    return found


@pytest.mark.slow
@pytest.mark.parametrize("block", blocks("python"))
def test_python_examples_print_what_they_say(block, tmp_path, monkeypatch):
    def record(*values):
        printed.setdefault(sys._getframe(1).f_lineno, []).extend(" ".join(map(str, values)).split())

    monkeypatch.chdir(tmp_path)
    names, printed = {"print": record, "__name__": "__main__"}, {}
    exec(block, names)
    assert printed == promised(block)
    assert "mk" in names


@pytest.mark.parametrize("block", blocks("console"))
def test_command_examples_print_what_they_say(block, maxk, image_export):
    for line, shown in re.findall(r"^\$ maxk (.*)\n((?:[^$].*\n)*)", block, re.M):
        code, out, _ = maxk(line)
        assert (code, out if shown else "") == (0, shown), line


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    for target, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[name].read_text("utf-8")
    ):
        path = PAGES[name].parent / (target or name)
        assert path.exists(), target
        if anchor:
            headings = re.findall("^#+ (.*)", path.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


@pytest.mark.parametrize(
    ("page", "names"),
    [("figures.md", CHARTS), ("dashboard.md", FIELDS), ("library.md", [*NODES, *mk.__all__])],
)
def test_the_manual_names_everything(page, names):
    text = PAGES[page].read_text("utf-8")
    assert [name for name in names if not re.search(rf"`(mk\.)?{name}[`(]", text)] == []
