import base64
import io
import re
import shutil
import subprocess

import numpy as np
import plotly.graph_objects as go
import pytest
from PIL import Image

import maxk_core as mk
from maxk_core.charts.catalogue import CHARTS
from maxk_core.charts.view import View
from maxk_core.drawing import theme
from maxk_core.exports import figures, files
from maxk_core.exports.presets import PRESETS
from maxk_core.exports.proofreading import print_warnings, printed_inches, smallest_type
from maxk_core.scene.settings import MODEL
from tests.conftest import without_browser
from tests.helpers import random_model, scene_from

pytestmark = pytest.mark.slow


@pytest.fixture
def exported(image_export, tmp_path):
    def export(figure, suffix, preset="full"):
        path = tmp_path / f"figure.{suffix}"
        mk.export(figure, path, preset, overwrite=True)
        return path

    return export


def poppler(program, *arguments):
    if not shutil.which(program):
        without_browser(f"reading a PDF needs {program}, from poppler-utils")
    return subprocess.check_output([program, *arguments], text=True, encoding="utf-8")


def test_an_svg_has_the_palette_a_white_ground_and_the_authors_edits(exported):
    import streamlit  # noqa: F401 (it swaps Plotly's default template for placeholder colours)

    figure = mk.figure(["per-v", "output"], "k2", bins=3, samples=500, axis="linear")
    figure.update_layout(title="My title", xaxis_title="My axis").add_annotation(text="My note")
    svg = exported(figure, "svg", "column").read_text("utf-8")
    for colour in theme.PAPER_COLOUR, theme.TRUTH, "#FFFFFF":
        assert "rgb({}, {}, {})".format(*bytes.fromhex(colour[1:])) in svg
    for text in "My title", "My axis", "My note", "Soft accuracy", "(a)", "(b)":
        assert text in svg
    title = float(re.search(r'class="gtitle"[^>]* y="([\d.]+)', svg)[1])
    legend = float(re.search(r'class="legend"[^>]*translate\([\d.]+, ?([\d.]+)', svg)[1])
    assert title + 20 < legend


@pytest.mark.parametrize(("preset", "inches"), [("column", 3.4), ("full", 7), ("slide", 13.33)])
def test_presets_set_the_printed_width(exported, preset, inches):
    image = Image.open(exported(mk.figure("maxima", "k2"), "png", preset))
    assert image.info["dpi"][0] == pytest.approx(300, abs=0.01)
    assert image.width / 300 == pytest.approx(inches, abs=0.01)
    assert image.convert("RGBA").getpixel((1, 1)) == (255, 255, 255, 255)
    ink = np.argwhere(np.asarray(image.convert("L")) < 200) / image.size[::-1]
    assert (np.ptp(ink, axis=0) > 0.8).all()


def test_a_pdf_has_its_title_its_width_and_a_sharp_heatmap(exported):
    path = exported(mk.figure("eqke", "k2"), "pdf", "column")
    about = poppler("pdfinfo", path)
    assert re.search(r"Title: +EQKE: score by token\n", about)
    assert float(re.search(r"Page size: +([\d.]+)", about)[1]) / 72 == pytest.approx(3.4, abs=0.02)
    (image,) = poppler("pdfimages", "-list", path).splitlines()[2:]
    assert min(map(int, image.split()[12:14])) >= 300


def test_any_heatmap_is_sharp_in_an_svg_and_keeps_every_cell(exported):
    z = np.indices((3, 1024)).sum(axis=0) % 2
    figure = go.Figure(go.Heatmap(z=z, colorscale=["black", "white"], showscale=False))
    svg = exported(figure, "svg").read_text("utf-8")
    image = Image.open(io.BytesIO(base64.b64decode(re.search(r"base64,([^\"]+)", svg)[1])))
    assert image.width >= 300 * 6  # the plot is about 6 in of the 7
    pixels = np.asarray(image.convert("L"))[:: image.height // 3, :: image.width // 1024]
    assert (pixels[::-1] == 255 * z).all()


def test_at_column_width_the_legend_takes_two_rows_and_no_type_is_under_6_pt(exported):
    figure = mk.figure("per-v", "k5", bins=2, samples=500, axis="log-odds")
    svg = exported(figure, "svg", "column").read_text("utf-8")
    rows = re.findall(r'class="traces" transform="translate\([\d.]+,([\d.]+)\)', svg)
    assert (len(rows), len(set(rows))) == (4, 2)
    points = 3.4 * 72 / float(re.search(r'viewBox="0 0 ([\d.]+)', svg)[1])
    scripts = [
        float(size) * points * int(percent) / 100
        for size, text in re.findall(r"<text[^>]*font-size: ([\d.]+)px(.*?)</text>", svg)
        for percent in re.findall(r"font-size:(\d+)%", text)
    ]
    assert 6 <= min(scripts) < 6.1


def test_type_that_would_be_too_small_is_reported_with_a_preset_that_fits(exported):
    figure = mk.figure("maxima", "k2").add_annotation(text="fine print", font_size=10)
    with pytest.warns(UserWarning, match=r"5\.7 pt, which is under 6 pt\. The full preset fits"):
        exported(figure, "svg", "column")
    wide = theme.figure([], meta={"min_width": 856})  # twice a column's
    assert smallest_type(wide, PRESETS["column"]) == pytest.approx(4, abs=0.01)
    assert print_warnings(wide, "full") == []


def inches(path):
    return pytest.approx(np.array(Image.open(path).size) / 300, abs=0.02)


def test_the_notes_two_figures_fit_a_column_with_a_legend_each(exported):
    figure = mk.figure(["scatter", "bins"], random_model(), sigma=0.1, draws=3, samples=200)
    assert Image.open(exported(figure, "png", "column")).height / 300 <= 7.5
    legends = {(trace.xaxis, trace.legend) for trace in figure.data if trace.showlegend}
    assert legends == {("x", "legend"), ("x2", "legend2")}


def test_panels_with_the_same_entries_share_one_legend():
    figure = mk.figure(["per-v", ("per-v", {"sigma": 0.2})], "k2", bins=2)
    assert {trace.legend for trace in figure.data if trace.showlegend} == {"legend"}


def test_a_figure_too_tall_for_a_page_warns(exported):
    figure = mk.figure(["maxima"] * 4, "k2")
    with pytest.warns(UserWarning, match=r"in tall, and a page holds 9 in\. The full preset fits"):
        path = exported(figure, "png", "column")
    assert inches(path) == [3.4, printed_inches(figure.to_dict(), PRESETS["column"])]


@pytest.mark.parametrize("names", ["per-v", ["per-v", "maxima"]], ids=str)
@pytest.mark.parametrize("preset", ["column", "full"])
def test_a_size_that_the_author_sets_is_kept(exported, names, preset):
    figure = mk.figure(names, "k2", bins=2).update_layout(height=480)
    assert inches(exported(figure, "png", preset)) == [PRESETS[preset].inches, 5]
    assert inches(exported(figure.update_layout(width=384), "png", preset)) == [4, 5]


@pytest.mark.parametrize("suffix", ["svg", "html"])
def test_tex_is_not_exported_in_silence(exported, suffix):
    figure = mk.figure("maxima", "k2").update_layout(yaxis_title=r"Share, $P(v)$")
    with pytest.warns(UserWarning, match=r"\$P\(v\)\$ is drawn as it stands"):
        exported(figure, suffix)


@pytest.mark.parametrize("name", ["graph", "per-v", "eqke", "sandbox-steps"])
def test_python_gives_the_picture_that_the_page_downloads(exported, name):
    view = View.of(CHARTS[name], scene_from(model="k2", sigma=0))
    downloaded = files.export(view.table, figures.figure_of([view]), "png", "full")
    model = "k2" if MODEL in view.chart.uses else None
    remade = Image.open(exported(mk.figure(name, model), "png"))
    assert np.array_equal(remade, Image.open(io.BytesIO(downloaded)))
