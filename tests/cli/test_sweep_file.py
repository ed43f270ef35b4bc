"""A sweep's file resumes after people have worked on it, or is refused with the line to mend."""

import csv
import io
import tempfile
from pathlib import Path
from unittest.mock import patch

import pandas as pd
import pytest

import maxk_core as mk
from maxk_core.analysis.saved.formats import SWEEP
from maxk_core.analysis.saved.reading import read_saved
from maxk_core.analysis.saved.sweep_file import open_sweep
from maxk_core.analysis.sweeps.grid import grid
from maxk_core.estimators.methods import METHODS, REFINED
from maxk_core.estimators.plugins import ORIGINS
from maxk_core.model.variant import Variant
from tests.harness import ROOT

FIXTURES = ROOT / "tests" / "fixtures"
TEXT = (FIXTURES / "sweep-format-3.csv").read_text()  # k2, with 1 and 3 bins
HEADER, FIRST, SECOND = TEXT.splitlines()
COLUMNS = HEADER.split(",")
FLAT = (
    'import maxk_core as mk\n\nflat = mk.Estimator("flat", lambda c, bins: [0.5] * len(c.maxima))\n'
)
FILE = Path("s.csv")
RESUME = "sweep k2 --sigma 0.1 --bins 1 3 -o s.csv"


def as_texts(text):
    return pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)


def read_rows(text, folder):
    path = folder / "read.csv"
    path.write_text(text)
    return read_saved(path, SWEEP).table.reset_index(drop=True)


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
    "a header in words": TEXT.replace(HEADER, HEADER.replace("_", " ").title()),
    "a line for Excel": "sep=;\n" + TEXT.replace(",", ";"),
    "a mark between thousands": TEXT.replace("10000", '"10,000"'),
    "German marks": TEXT.replace(",", ";").replace(".", ",").replace("10000", "10.000"),
    "French marks": TEXT.replace(",", ";").replace(".", ",").replace("10000", "10\u202f000"),
    "capitals in the cells": TEXT.replace("distinct", "Distinct").replace("v1", "V1"),
    "an old Mac's line breaks": TEXT.replace("\n", "\r"),
    "two files joined": f"{HEADER}\n{FIRST}\n{HEADER}\n{SECOND}\n",
}


@pytest.mark.parametrize("form", HARMLESS)
def test_harmless_changes_resume_and_are_written_back_plainly(maxk, form, tmp_path):
    pd.testing.assert_frame_equal(read_rows(HARMLESS[form], tmp_path), read_rows(TEXT, tmp_path))
    FILE.write_text(HARMLESS[form])
    assert "0 new rows, 2 already there" in maxk(RESUME)[1]
    assert FILE.read_text() == TEXT


def test_a_title_and_a_users_formulas_are_kept(maxk):
    text = f"My sweep, of k2\n{HEADER},gap\n{FIRST},=G3-H3\n{SECOND},=G4-H4\n"
    FILE.write_text(text)
    assert "0 new rows, 2 already there" in maxk(RESUME)[1]
    assert FILE.read_text() == text
    maxk("figure scatter --data s.csv -o x.csv")
    assert pd.read_csv("x.csv")["gap"].tolist() == ["'=G3-H3", "'=G4-H4"]


@pytest.mark.parametrize("separator", [",", ";"])
def test_added_and_moved_columns_survive(maxk, separator):
    table = as_texts(TEXT)[COLUMNS[::-1]]
    table.insert(0, "run; or, so", ["007", ' a "good", long\none'])
    table["Model"] = ["-1,50", ""]
    table.to_csv(FILE, index=False, sep=separator)
    assert "1 new rows, 2 already there" in maxk("sweep k2 --sigma 0.1 --bins 1 2 3 -o s.csv")[1]
    after = as_texts(FILE.read_text())
    pd.testing.assert_frame_equal(after[:2], table, check_like=True)
    assert list(after)[-3:] == ["sigma", "weights", "Model"]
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
    assert "model =1+1;" in mk.figure("scatter", data=FILE).layout.meta["caption"]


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
        assert len(file.to_do) == 2


@pytest.mark.parametrize("after", ["", ",note"])
def test_a_row_that_is_torn_at_any_byte_is_dropped_and_no_other(tmp_path, after):
    path = tmp_path / "s.csv"
    whole_part = f"{HEADER}{after}\n{FIRST}{after}\n".encode()
    row = SECOND.replace(",,", ',"σ is large, so beware",').encode()
    for length in range(1, len(row), 3):
        path.write_bytes(whole_part + row[:length])
        with opened(path) as file:
            assert (file.dropped_line, [case.bins for case in file.to_do]) == (3, [3])
        assert path.read_bytes() == whole_part


@pytest.mark.parametrize("rest", ["", "\n", f"\n{FIRST[:30]}"])
def test_a_file_with_no_whole_row_yet_resumes(maxk, rest):
    FILE.write_text(HEADER + rest)
    assert "2 new rows, 0 already there" in maxk(RESUME)[1]


def test_a_full_disk_loses_no_finished_row(maxk):
    resource = pytest.importorskip("resource")
    FILE.write_text(TEXT)
    line = "sweep k2 --sigma 0.1 --bins 1-6 -o s.csv"
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(TEXT) + len(SECOND) * 3 // 2, usual[1]))
    try:
        code, _, error = maxk(line)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert (code, "run the command again to resume" in error) == (2, True)
    assert "3 new rows, 3 already there" in maxk(line)[1]
    assert sorted(pd.read_csv(FILE)["bins"]) == [1, 2, 3, 4, 5, 6]


def test_a_plot_does_not_guess_whether_a_last_number_is_whole(tmp_path):
    with pytest.raises(mk.MaxKError, match=r"line 3 ends in '0\.98295548949976'.*cut short"):
        read_rows(with_last("estimate")[:-3], tmp_path)
    assert len(read_rows(with_last("model").rstrip(), tmp_path)) == 2


def test_quoted_fields_need_no_last_line_break(tmp_path):
    text = as_texts(TEXT).to_csv(index=False, sep=";", quoting=csv.QUOTE_ALL).rstrip()
    pd.testing.assert_frame_equal(read_rows(text, tmp_path), read_rows(TEXT, tmp_path))


MENDABLE = {
    "line 4 is damaged: seed is '0.5'": "\n" + TEXT.replace("0.1,0,3", "0.1,0.5,3"),
    "line 3 is damaged: bins is 'three'": TEXT.replace("0.1,0,3", "0.1,0,three").rstrip(),
    "line 2 is damaged: seed is '4.29E+09'": TEXT.replace("0.1,0,1", "0.1,4.29E+09,1"),
    "line 2 is damaged: stderr is '0%'": TEXT.replace(",0.0,", ",0%,"),
    "line 3 is damaged: weights is 'wbd7c'": TEXT[:-13] + "\n",
    "line 2 is damaged: estimate is empty": f"{HEADER}\n0.1,0,1,paper\n{SECOND}\n",
    "line 2 has more fields": f"{HEADER}\n{FIRST},look\n",
    "line 2 is not valid CSV": f'{HEADER},note\n{FIRST},"look\n{SECOND},\n',
    "line 4 is a header with other columns": (FIXTURES / "sweep-format-1.csv").read_text() + TEXT,
    "no column named truth": TEXT.replace("truth,", "measured,"),
    "two columns named truth": f"{HEADER},truth\n{FIRST},0.5\n",
    "line 2 is damaged: weights is 'wbd7c3205b24cd'": f"note,{HEADER}\nlook,{FIRST[:-3]}",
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


@pytest.mark.parametrize("version", [1, 2])
def test_an_older_file_resumes_and_gains_the_later_columns(maxk, version):
    old = (FIXTURES / f"sweep-format-{version}.csv").read_text()
    FILE.write_text(old)
    assert "1 new rows, 2 already there" in maxk("sweep k2 --sigma 0.1 --bins 1 2 3 -o s.csv")[1]
    after = as_texts(FILE.read_text())
    assert list(after) == COLUMNS
    pd.testing.assert_frame_equal(after[list(as_texts(old))][:2], as_texts(old))
    model = mk.load_model("k2").with_noise(0.1)
    estimate, truth = mk.estimate(model, 2).per_v, mk.ground_truth(model).per_v
    expected = truth["probability"] @ abs(estimate["estimate"] - truth["truth"])
    assert after["truth_error_per_v"].tolist() == ["", "", "0.0"]
    assert set(zip(after["revision"], after["inputs"], strict=True)) == {("v1", "distinct")}
    assert float(after["error_per_v"][2]) == pytest.approx(expected)
    assert "0 new rows, 3 already there" in maxk("sweep k2 --sigma 0.1 --bins 1 2 3 -o s.csv")[1]


def test_an_upgrade_keeps_every_row_and_redoes_only_the_method_that_changed(maxk):
    old = (FIXTURES / "sweep-format-2-methods.csv").read_text()
    FILE.write_text(old)
    Path("flat.py").write_text(FLAT)
    line = "sweep k2 --sigma 0.1 --inputs repeats -o s.csv"
    assert "0 new rows, 1 already there" in maxk(f"{line} --sums chain")[1]
    with patch.dict(METHODS), patch.dict(ORIGINS):
        _, printed, said = maxk(f"{line} --plugin flat.py --method refined flat")
    assert ("1 new rows, 1 already there" in printed, "since 1 of these" in said) == (True, True)

    after, before = as_texts(FILE.read_text()), as_texts(old).drop(columns="weights")
    pd.testing.assert_frame_equal(after[list(before)][:3], before)
    assert after["revision"].tolist() == ["v2", "code-ae504735", "v1", REFINED.revision]
    assert set(after["inputs"]) == {"repeats"}
    names = {trace.name for trace in mk.figure("scatter", data=FILE).data}
    assert {"refined (v2)", "refined", "flat"} < names


def test_a_users_column_whose_name_is_now_ours_is_kept_apart(maxk):
    old = as_texts((FIXTURES / "sweep-format-2.csv").read_text())
    old.assign(Revision="Draft 2", inputs="see notes", error_per_v="NA").to_csv(FILE, index=False)
    assert "0 new rows, 2 already there" in maxk(RESUME)[1]
    row = as_texts(FILE.read_text()).loc[0, ["revision", "my revision", "my inputs"]]
    assert row.tolist() == ["v1", "Draft 2", "see notes"]


def test_refined_in_format_1_is_a_revision_of_its_own(maxk):
    FILE.write_text((FIXTURES / "sweep-format-1.csv").read_text().replace("paper", "refined"))
    assert "2 new rows, 0 already there" in maxk(f"{RESUME} --method refined")[1]
    assert as_texts(FILE.read_text())["revision"].tolist() == ["v1"] * 2 + [REFINED.revision] * 2


def test_a_rows_warnings_are_saved_and_read_back(maxk):
    line = "sweep overtrained --sigma 0 --scale 0.01 --method refined --samples 100 -o s.csv"
    warning = maxk(line)[2]
    assert "0 new rows, 1 already there" in maxk(line)[1]
    saved = as_texts(FILE.read_text())["warnings"][0]
    assert ("refined presumes" in saved, saved[-40:] in warning) == (True, True)
