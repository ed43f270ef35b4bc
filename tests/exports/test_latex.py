"""The scoreboard's tables, compiled by a real pdfLaTeX."""

import os
import shutil
import subprocess
from unittest.mock import patch

import pandas as pd
import pytest

from maxk_core.estimators.methods import METHODS
from maxk_core.estimators.plugins import ORIGINS
from maxk_core.exports import latex

pytestmark = pytest.mark.slow
DOCUMENT = r"""\documentclass{article}\usepackage{booktabs,graphicx}
\begin{document}\input{scores.tex}\end{document}"""


@pytest.fixture
def compiled(tmp_path):
    """The text of the PDF that has scores.tex in it."""
    if not (shutil.which("pdflatex") and shutil.which("pdftotext")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs pdflatex and pdftotext")

    def run():
        (tmp_path / "paper.tex").write_text(DOCUMENT)
        command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "paper.tex"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL)
        assert done.returncode == 0, done.stdout.decode(errors="replace")[-1000:]
        return subprocess.check_output(["pdftotext", tmp_path / "paper.pdf", "-"]).decode()

    return run


def test_a_greek_name_is_typeset(maxk, tmp_path, compiled):
    plugin = 'import maxk_core as mk\nk = mk.Estimator("κ-prop", lambda c, b: c.maxima / 64)'
    (tmp_path / "mine.py").write_text(plugin, encoding="utf-8")
    with patch.dict(METHODS), patch.dict(ORIGINS):
        assert maxk("score k2 --plugin mine.py --method κ-prop -o scores.tex")[0] == 0
    assert "against κ-prop" in compiled()


def test_any_name_compiles_and_runs_no_command(tmp_path, compiled):
    characters = "".join(map(chr, range(1, 0x530))) + "中–—‘’“”−😀"
    names = [characters[start : start + 40] for start in range(0, len(characters), 40)]
    names += [r"\input{absent}", "[1] *", "中"]
    table = pd.DataFrame({r"100% $a_b^c$ é": "1"}, index=names)
    (tmp_path / "scores.tex").write_bytes(
        latex.floats_of({r"95% of \input{absent}.": table}).encode()
    )
    text = compiled()
    assert all(name in text for name in ("95% of", "input{absent}", "[1] *", "[U+4E2D]"))


def test_a_wide_table_is_set_in_parts_with_every_column(tmp_path, compiled):
    table = pd.DataFrame({f"method{i}": "0.323 (0.052 to 2.0)" for i in range(9)}, index=["noise"])
    (tmp_path / "scores.tex").write_text(latex.floats_of({"Wide.": table}))
    text = compiled()
    assert ([text.count(name) for name in table], text.count("Continued")) == ([1] * 9, 1)
