import ast
import re
import sys
from pathlib import Path
from unittest.mock import patch

import pytest

import maxk_core as mk
from maxk_core.charts.catalogue import CHARTS
from maxk_core.estimators.methods import METHODS
from maxk_core.estimators.note.graph import STEPS
from maxk_core.estimators.plugins import ORIGINS
from maxk_core.parameters import PARAMETERS
from tests.harness import ROOT

PAGES = {
    path.relative_to(ROOT).as_posix(): path
    for path in [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
}


def examples(name):
    """Each is a language and a block."""
    return re.findall(r"```(python|console)\n(.*?)```", PAGES[name].read_text("utf-8"), re.S)


def promised(block):
    """By line number, what each print is said to give: the comment on its line, or those below."""
    lines, found = [*block.splitlines(), ""], {}
    for call in ast.walk(ast.parse(block)):
        if isinstance(call, ast.Call) and getattr(call.func, "id", "") == "print":
            beside = lines[call.end_lineno - 1].encode()[call.end_col_offset :].decode()
            below = re.match(r"(\s*#.*\n)*", "\n".join(lines[call.end_lineno :]))[0]
            found[call.lineno] = re.sub(r"(?m)^\s*#", "", beside or below).split()
    return found


def check_python(block, names):
    """A block whose first line is a file's name in a comment is saved as that file."""

    def record(*values):
        printed.setdefault(sys._getframe(1).f_lineno, []).extend(" ".join(map(str, values)).split())

    if file := re.match(r"# (\w+\.py)\n", block):
        Path(file[1]).write_text(block, encoding="utf-8")
        return
    printed = {}
    names["print"] = record
    exec(block, names)
    assert printed == promised(block)


def check_commands(block, maxk):
    for line, shown in re.findall(r"^\$ maxk (.*)\n((?:[^$].*\n)*)", block, re.M):
        with patch.dict(METHODS), patch.dict(ORIGINS):  # a real command's plugins end with it
            code, out, _ = maxk(line)
        assert (code, out if shown else "") == (0, shown), line


@pytest.mark.parametrize("name", [name for name in PAGES if examples(name)])
def test_a_pages_examples_run_in_turn_and_print_what_they_say(
    name, maxk, image_export, tmp_path, monkeypatch
):
    monkeypatch.syspath_prepend(tmp_path)
    names = {"__name__": "__main__"}
    for language, block in examples(name):
        if language == "python":
            check_python(block, names)
        else:
            check_commands(block, maxk)


def test_the_index_leads_to_every_page():
    index = PAGES["docs/README.md"].read_text("utf-8")
    others = [name.removeprefix("docs/") for name in PAGES if "README" not in name]
    others = ["../CHANGELOG.md" if name == "CHANGELOG.md" else name for name in others]
    assert [name for name in others if f"]({name})" not in index] == []


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    for target, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[name].read_text("utf-8")
    ):
        path = PAGES[name].parent / (target or PAGES[name].name)
        assert path.exists(), target
        if anchor:
            headings = re.findall("^#+ (.*)", path.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


@pytest.mark.parametrize(
    ("page", "names"),
    [("figures.md", CHARTS), ("dashboard.md", PARAMETERS), ("library.md", [*STEPS, *mk.__all__])],
)
def test_the_manual_names_everything(page, names):
    text = PAGES[f"docs/reference/{page}"].read_text("utf-8")
    assert [name for name in names if not re.search(rf"`(mk\.)?{name}[`(]", text)] == []
