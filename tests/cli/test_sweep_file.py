"""A sweep's file resumes after people have worked on it, or is refused with the line to mend."""

import csv
import io
import tempfile
from pathlib import Path

import pandas as pd
import pytest

import maxk_core as mk
from maxk_core.analysis.sweeps.grid import grid
from maxk_core.analysis.sweeps.sweep_file import open_sweep
from maxk_core.analysis.sweeps.sweep_rows import read_rows
from maxk_core.model.variant import Variant
from tests.harness import ROOT

FIXTURES = ROOT / "tests" / "fixtures"
TEXT = (FIXTURES / "sweep-format-2.csv").read_text()  # k2, with 1 and 3 bins
HEADER, FIRST, SECOND = TEXT.splitlines()
COLUMNS = HEADER.split(",")
FILE = Path("s.csv")
RESUME = "sweep k2 --bins 1 3 -o s.csv"


def as_texts(text):
    return pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)


def with_last(column):
    others = [name for name in COLUMNS if name != column]
    return as_texts(TEXT)[[*others, column]].to_csv(index=False, lineterminator="\n")


def opened(path, sigmas=0.1):
    cases = grid(Variant(), sigmas, 0, [1, 3], "paper")
    return open_sweep(path, mk.load_model("k2"), cases, 10_000, restart=False)


HARMLESS = {
    "unchanged": TEXT,
    "trailing separators": TEXT.replace("\n", ",\n"),
    "a trailing separator on one row": f"{HEADER}\n{FIRST},\n{SECOND},",
    "a trailing separator on the header": f"{HEADER},\n{FIRST}\n{SECOND}",
    "blank lines": f"\n  \n{HEADER}\n\n{FIRST}\n \t \n,,,\n{SECOND}\n  ",
    "a blank row above semicolons": ";;;\n" + TEXT.replace(",", ";"),
    "whole numbers as decimals": TEXT.replace("0.1,0,", "0.1,0.0,").replace("10000", "10000.00"),
    "capitals and spaces": TEXT.replace(HEADER, HEADER.title()).replace(",", ", "),
    "two files joined": f"{HEADER}\n{FIRST}\n{HEADER}\n{SECOND}\n",
}


@pytest.mark.parametrize("form", HARMLESS)
def test_harmless_changes_resume_and_are_written_back_plainly(maxk, form):
    assert list(read_rows(HARMLESS[form]).values()) == list(read_rows(TEXT).values())
    FILE.write_text(HARMLESS[form])
    assert "0 new rows, 2 already there" in maxk(RESUME)[1]
    assert FILE.read_text() == TEXT


@pytest.mark.parametrize("separator", [",", ";"])
def test_added_and_moved_columns_survive(maxk, separator):
    table = as_texts(TEXT)[COLUMNS[::-1]]
    table.insert(0, "run; or, so", ["007", ' a "good", long\none'])
    table["Model"] = ["-1,50", ""]
    table.to_csv(FILE, index=False, sep=separator)
    assert "1 new rows, 2 already there" in maxk("sweep k2 --bins 1 2 3 -o s.csv")[1]
    after = as_texts(FILE.read_text())
    pd.testing.assert_frame_equal(after[:2], table)
    assert after.loc[2, ["run; or, so", "bins", "model", "Model"]].tolist() == ["", "2", "k2", ""]
    expected = mk.estimate(mk.load_model("k2").with_noise(0.1), 2).value
    assert mk.table("scatter", data=FILE)["estimate"].iloc[2] == pytest.approx(expected)


def test_columns_without_names_survive(maxk):
    text = f",{HEADER},\n0,{FIRST},look\n1,{SECOND},\n"
    FILE.write_text(text)
    assert "0 new rows" in maxk(RESUME)[1]
    assert FILE.read_text() == text


def test_a_models_name_that_lost_its_apostrophe_is_text_again(maxk):
    FILE.write_text(TEXT.replace("k2", "=1+1"))
    maxk(RESUME)
    assert FILE.read_text() == TEXT.replace("k2", "'=1+1")


def test_a_methods_name_is_no_formula_in_a_figures_table(maxk):
    FILE.write_text(TEXT.replace("paper", "=1+1"))
    maxk("figure scatter --data s.csv -o x.csv")
    assert set(pd.read_csv("x.csv")["method"]) == {"'=1+1"}


@pytest.mark.parametrize(
    ("sigma", "saved"),
    [(0.1 + 0.2, "0.3"), (0.1 + 0.7, "0.799999999999999"), (1 / 30, "0.033333333")],
)
def test_a_sigma_that_lost_digits_is_the_same_sigma(maxk, sigma, saved):
    FILE.write_text(TEXT.replace("\n0.1,", f"\n{saved},"))
    assert "1 new rows, 2 already" in maxk(f"sweep k2 --sigma {sigma} --bins 1 2 3 -o s.csv")[1]
    assert as_texts(FILE.read_text())["sigma"].tolist() == [saved] * 3


@pytest.mark.parametrize("other", [0.11, 0.1 + 1e-12])
def test_a_nearby_sigma_is_another_sigma(tmp_path, other):
    path = tmp_path / "s.csv"
    path.write_text(TEXT)
    with opened(path, other) as file:
        assert {sigma for sigma, *_ in file.done} == {0.1}


@pytest.mark.parametrize("column", COLUMNS)
def test_a_torn_row_is_dropped_whatever_column_is_last(tmp_path, column):
    path = tmp_path / "s.csv"
    text = with_last(column)
    whole_part = "".join(text.splitlines(keepends=True)[:2])
    for torn in text[:-2], text[:-3], text[:-40], text[: len(whole_part) + 1]:
        path.write_text(torn)
        with opened(path) as file:
            assert file.done == {(0.1, 0, 1, "paper")}
        assert path.read_text() == whole_part


def test_a_changed_methods_row_torn_anywhere_is_dropped(tmp_path):
    path = tmp_path / "s.csv"
    row = SECOND.replace("paper", '"paper (a, b)"') + "-built_in"
    for length in range(1, len(row)):
        path.write_text(f"{HEADER}\n{FIRST}\n{row[:length]}")
        with opened(path) as file:
            assert (file.dropped_line, len(file.done)) == (3, 1)


def test_a_plot_does_not_guess_whether_a_last_number_is_whole():
    with pytest.raises(mk.MaxKError, match=r"line 3 ends in '0\.98295548949976'.*cut short"):
        read_rows(with_last("estimate")[:-3])
    assert len(read_rows(with_last("model").rstrip())) == 2


def test_quoted_fields_need_no_last_line_break():
    text = as_texts(TEXT).to_csv(index=False, sep=";", quoting=csv.QUOTE_ALL).rstrip()
    assert read_rows(text) == read_rows(TEXT)


MENDABLE = {
    "line 4 is damaged: seed is '0.5'": "\n" + TEXT.replace("0.1,0,3", "0.1,0.5,3"),
    "line 2 is damaged: seed is '1.000'": TEXT.replace("0.1,0,1", "0.1,1.000,1"),
    "line 2 is damaged: seed is '4.29E+09'": TEXT.replace("0.1,0,1", "0.1,4.29E+09,1"),
    "line 2 is damaged: stderr is '0%'": TEXT.replace(",0.0,", ",0%,"),
    "line 3 is damaged: weights is 'wbd7c'": TEXT[:-13] + "\n",
    "line 2 is damaged: estimate is empty": f"{HEADER}\n0.1,0,1,paper\n{SECOND}\n",
    "line 2 has 15 fields": f"{HEADER}\n{FIRST},look\n",
    "line 2 is not valid CSV": f'{HEADER},note\n{FIRST},"look\n{SECOND},\n',
    "no column named truth": TEXT.replace("truth", "measured"),
    "two columns named truth": f"{HEADER},truth\n{FIRST},0.5\n",
    "header is on line 3": f"My sweep\n\n{TEXT}",
    "line 2 ends in 'wbd7c3205b24cd'": f"note,{HEADER}\nlook,{FIRST[:-3]}",
}


@pytest.mark.parametrize("cause", MENDABLE)
def test_a_file_that_can_be_mended_is_told_how(maxk, cause):
    FILE.write_text(MENDABLE[cause])
    code, _, error = maxk(RESUME)
    assert code == 2
    assert cause in error
    assert "--force" not in error
    assert FILE.read_text() == MENDABLE[cause]


def test_force_is_said_to_discard(maxk):
    FILE.write_text(TEXT)
    assert "--force would discard" in maxk("sweep k5 -o s.csv")[2]


def test_the_lock_goes_with_the_file(maxk, tmp_path, monkeypatch):
    Path("elsewhere").mkdir()
    Path("elsewhere/link.csv").symlink_to("../s.csv")
    with opened(FILE):
        monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "elsewhere"))
        for path in "s.csv", "elsewhere/link.csv", "s.csv --force":
            assert "Another sweep is writing" in maxk(f"sweep k2 -o {path}")[2]
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["elsewhere", "link.csv", "s.csv"]


def test_a_lock_file_left_by_a_kill_blocks_nobody(maxk, tmp_path):
    FILE.write_text(TEXT)
    Path(".s.csv.lock").touch()
    assert "2 already there" in maxk(RESUME)[1]
    assert [path.name for path in tmp_path.iterdir()] == ["s.csv"]


def test_a_file_of_format_1_resumes_and_gains_the_later_columns(maxk):
    old = (FIXTURES / "sweep-format-1.csv").read_text()
    FILE.write_text(old)
    assert "1 new rows, 2 already there" in maxk("sweep k2 --bins 1 2 3 -o s.csv")[1]
    after = as_texts(FILE.read_text())
    assert list(after) == COLUMNS
    pd.testing.assert_frame_equal(after[list(as_texts(old))][:2], as_texts(old))
    model = mk.load_model("k2").with_noise(0.1)
    estimate, truth = mk.estimate(model, 2).per_v, mk.ground_truth(model).per_v
    expected = truth["probability"] @ abs(estimate["estimate"] - truth["truth"])
    assert after["error_per_v"][:2].tolist() == ["", ""]
    assert float(after["error_per_v"][2]) == pytest.approx(expected)
    assert "0 new rows, 3 already there" in maxk("sweep k2 --bins 1 2 3 -o s.csv")[1]


def test_a_rows_warnings_are_saved_and_read_back(maxk):
    line = "sweep overtrained --sigma 0 --scale 0.01 --method refined --samples 100 -o s.csv"
    warning = maxk(line)[2]
    assert "0 new rows, 1 already there" in maxk(line)[1]
    saved = as_texts(FILE.read_text())["warnings"][0]
    assert ("refined presumes" in saved, saved[-40:] in warning) == (True, True)
