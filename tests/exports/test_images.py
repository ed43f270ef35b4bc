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
from maxk_core.drawing import theme
from maxk_core.exports.presets import PRESETS, smallest_type, type_warnings
from tests.conftest import without_browser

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
    assert type_warnings(wide, "full") == []
