"""The tour as a folder of plain files: a page for each step."""

import re
from pathlib import Path

from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from markupsafe import Markup, escape
from plotly.offline import get_plotlyjs

from maxk_core.atomic import check_writable, write_whole, writing
from maxk_core.charts.view import View
from maxk_core.checkpoints.zoo import is_from_zoo
from maxk_core.errors import MaxKError
from maxk_core.exports.captions import caption
from maxk_core.exports.web import grid, pages, views
from maxk_core.running import ticks
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import SIGMA
from maxk_core.tour.steps import TourStep, opening_values, tour_steps

MARK = ".maxk-site"  # the file by which a folder is known to be ours
MOST_BYTES = 20 * 10**6
_MARKDOWN = MarkdownIt("commonmark", {"html": False})
_COLOUR = re.compile(r"\b(orange|blue|green|purple)\b", re.IGNORECASE)


def _prose(markdown: str) -> Markup:
    """A colour's name is underlined in that colour, as a key to the chart."""

    def underlined(colour: re.Match[str]) -> str:
        return f'<span class="{colour[0].lower()}">{colour[0]}</span>'

    return Markup(_COLOUR.sub(underlined, _MARKDOWN.render(markdown)))


def page_name(step: TourStep) -> str:
    return "index.html" if step.address == "1" else f"step-{step.address}.html"


def _sliders(step: TourStep, scene: Scene) -> list[grid.Slider]:
    return [grid.slider(name, scene, step.stops.get(name)) for name in step.controls]


def _page(step: TourStep, given: Scene) -> bytes:
    def wording(view: View) -> views.Texts:
        text = step.introduction(view.scene)
        finding = step.found(view.table, view.scene)
        return {"text": _prose(text), "finding": _prose(finding), "caption": escape(caption(view))}

    scene = step.chart.scene(given)
    shown = views.computed(step.chart, scene, _sliders(step, scene), wording)
    return pages.render(
        "step.html",
        step=step,
        is_brief=step.is_brief(scene),
        steps=list(tour_steps().values()),
        views=shown,
        formula=Markup(convert(step.formula, display="block")),
        prose=_prose,
        page_name=page_name,
    )


def _shared_files() -> dict[str, bytes]:
    return {
        "plotly.min.js": get_plotlyjs().encode(),
        "site.js": (pages.script() + pages.source("site.js")).encode(),
        "site.css": pages.source("figure.css", "site.css").encode(),
    }


def _opening(step: TourStep, scene: Scene) -> Scene:
    """With the noise that the step opens at, when none was chosen."""
    values = opening_values(step.address, is_from_zoo=is_from_zoo(scene.experiment.model))
    return scene.at({SIGMA: values[SIGMA.name]})


def site_files(scene: Scene, *, is_sigma_chosen: bool = False) -> dict[str, bytes]:
    """Every file's contents, by its name."""
    files = _shared_files()
    for done, step in enumerate(tour_steps().values()):
        with ticks.part(done, len(tour_steps())):
            files[page_name(step)] = _page(
                step, scene if is_sigma_chosen else _opening(step, scene)
            )
        size = sum(map(len, files.values()))
        if size > MOST_BYTES:
            raise MaxKError(
                f"By step {step.address} this model's site takes {size / 1e6:.0f} MB, and the "
                f"limit is {MOST_BYTES / 1e6:.0f} MB. Use a model with fewer tokens."
            )
    return files


def check_folder(folder: Path) -> None:
    """Refuse anything but a new folder, an empty one, or a site made here before.

    It must be writable too, which is found out by trying.
    """
    with writing(folder):
        if folder.is_dir():
            _check_existing_folder(folder)
        elif folder.exists() or folder.is_symlink():
            raise MaxKError(f"{folder} is not a folder. Name a new or empty folder.")
        elif not folder.parent.is_dir():
            raise MaxKError(f"The folder {folder.parent} does not exist. Create it first.")
        else:
            check_writable(folder, overwrite=False)  # a folder can be made wherever a file can


def _check_existing_folder(folder: Path) -> None:
    if any(folder.iterdir()) and not (folder / MARK).is_file():
        raise MaxKError(
            f"{folder} holds files that `maxk site` did not write. Name a new or empty folder."
        )
    page_names = [page_name(step) for step in tour_steps().values()]
    for name in (*page_names, *_shared_files(), MARK):
        check_writable(folder / name, overwrite=True)


def write_site(folder: Path, files: dict[str, bytes]) -> None:
    """Files that were added to an earlier site, such as a host's CNAME, stay."""
    check_folder(folder)
    with writing(folder):
        folder.mkdir(exist_ok=True)
    mark = b"`maxk site` made this folder, and replaces its pages when it is run again.\n"
    for name, data in {MARK: mark, **files}.items():
        write_whole(folder / name, data, overwrite=True)
