import re
from xml.etree import ElementTree

import pytest

from maxk_core.exports.web import site
from maxk_core.tour.steps import tour_steps
from tests.exports.web.reading import drawn, from_disk, overflows, tiny_site, views_of


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tiny_site(tmp_path_factory.mktemp("private"), "<i>mine & yours.npz")


def check_page(folder, step):
    """Its links stay in the folder, its formula is sound, and every position has a chart."""
    page = (folder / site.page_name(step)).read_text(encoding="utf-8")
    for link in re.findall(r'(?:href|src)="(?!data:)([^"]*)"', page):
        assert link in {path.name for path in folder.iterdir()}
    formula = ElementTree.fromstring(re.search("<math.*</math>", page)[0])
    assert "\\" not in "".join(formula.itertext())
    views = views_of(page.encode())
    assert all("figure" in view for view in views)
    assert folder.parent.name not in f"{page}{views}"


@pytest.mark.slow
def test_the_site_works_from_disk_on_a_phone(folder, browser):
    with from_disk(browser, folder / "index.html") as page:
        assert drawn(page)[0]["x"] == [1, 2, 3]
        box = page.locator("#chart").bounding_box()
        assert box["y"] + box["height"] < 844
        assert page.locator("option").first.inner_text() == "<i>mine & yours.npz"
        page.get_by_role("combobox", name="Model").select_option(label="k2")
        assert (len(drawn(page)[0]["x"]), "4,032" in page.inner_text("main")) == (63, True)
        for step in tour_steps().values():
            page.wait_for_url(f"**/{site.page_name(step)}")
            check_page(folder, step)
            assert (bool(drawn(page)), overflows(page)) == (True, False)
            assert page.inner_text("h1") == step.title
            if step.address == "4":
                page.get_by_role("slider", name="Bins b").press("ArrowLeft")
                assert len(drawn(page)[0]["x"]) == 64
                assert "64 sums" in page.inner_text("main")
                page.get_by_role("button", name="Average").press("Enter")
                page.get_by_text("The 8 bin means").wait_for()
            page.locator("footer summary").press("ArrowRight")


def test_only_a_folder_of_our_own_is_written_to(maxk, tmp_path):
    (tmp_path / "theirs").mkdir()
    (tmp_path / "theirs" / "index.html").write_text("mine")
    for target, reason in (
        ("theirs", "did not write"),
        ("theirs/index.html", "not a folder"),
        ("nowhere/site", "does not exist"),
    ):
        code, _, error = maxk(f"site -o {target}")
        assert (code, reason in error) == (2, True)
    assert maxk("site -o new --model missing.npz")[0] == 2
    assert [path.name for path in tmp_path.rglob("*")] == ["theirs", "index.html"]
    assert (tmp_path / "theirs" / "index.html").read_text() == "mine"


def test_a_site_is_made_again_in_place_and_keeps_added_files(tmp_path):
    site.write_site(tmp_path, {"index.html": b"old"})
    (tmp_path / "CNAME").write_text("added")
    site.write_site(tmp_path, {"index.html": b"new"})
    assert [(tmp_path / name).read_text() for name in ("index.html", "CNAME")] == ["new", "added"]
