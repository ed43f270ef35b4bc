"""make any of the dashboard's charts as a file"""

import argparse
from collections.abc import Iterable, Sequence
from typing import Any

from maxk_core import limits, parameters
from maxk_core.atomic import as_path, check_writable, write_whole
from maxk_core.charts.catalogue import CHARTS
from maxk_core.charts.pages import PAGES
from maxk_core.charts.view import View
from maxk_core.cli import options
from maxk_core.errors import MaxKError, warn
from maxk_core.exports import figures
from maxk_core.exports.files import IMAGES, MIME_TYPES, export
from maxk_core.exports.presets import PRESETS
from maxk_core.exports.proofreading import print_warnings
from maxk_core.exports.renderer import NO_BROWSER, find_browser
from maxk_core.exports.web.figures import live_page
from maxk_core.scene.kinds import Setting
from maxk_core.scene.settings import BINS, METHOD, MODEL, SEED, SIGMA

HAS_OWN_HELP = True
_USAGE = "maxk figure NAME [NAME ...] -o FILE [options]"
_COMMON = (MODEL, SIGMA, SEED, BINS, METHOD)


def _add_flags(parser: argparse.ArgumentParser, settings: Iterable[Setting[Any]]) -> None:
    add = parser.add_argument
    add("-h", "--help", action="store_true", help="show this; after a NAME, that chart's own flags")
    add("charts", nargs="*", metavar="NAME", help="the chart; several make panels (a), (b), ...")
    add("--list", action="store_true", help="name the charts, page by page")
    options.add_output(parser, f"ends in .{', .'.join(MIME_TYPES)}", required=False)
    add("--preset", choices=PRESETS, default="full", help="size and type (default full)")
    add("--live", nargs="+", action="extend", metavar="X", help="settings that get a slider (HTML)")
    add("--cdn", action="store_true", help="load plotly.js from its CDN, for a small HTML file")
    add(
        "--data", type=as_path, metavar="CSV", help="a file of `maxk sweep` or `maxk score` to plot"
    )
    options.add_names(parser)
    options.add_settings(parser, dict.fromkeys(parameters.parameters_of(settings)))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = _USAGE
    _add_flags(parser, (setting for chart in CHARTS.values() for setting in chart.uses))


def _print_help(names: Sequence[str]) -> None:
    """With the settings of the named charts, or else with the common ones."""
    charts = [CHARTS[limits.one_of("The chart", name, CHARTS)] for name in names]
    about = " ".join(f"{chart.name}: {chart.title}." for chart in charts) or __doc__
    parser = argparse.ArgumentParser("maxk figure", _USAGE, about, add_help=False)
    _add_flags(parser, [s for chart in charts for s in chart.uses.unfixed] or _COMMON)
    parser.print_help()


def _print_list() -> None:
    for name, page in PAGES.items():
        print(page.title)
        for chart in (chart for chart in CHARTS.values() if chart.page == name):
            print(f"  {chart.name:<21} {chart.title}")


def _suffix(args: argparse.Namespace) -> str:
    """The format, once it is clear that it can be made and written."""
    if not args.charts or args.output is None:
        raise MaxKError("Give a chart's NAME and -o FILE. `maxk figure --list` names the charts.")
    figures.check_count(args.charts)
    suffix = limits.one_of("The file's extension", args.output.suffix[1:].lower(), MIME_TYPES)
    if (args.live or args.cdn) and suffix != "html":
        raise MaxKError("--live and --cdn are for a web page. Name a file that ends in .html.")
    if len(args.charts) > 1 and (args.live or suffix == "csv"):
        raise MaxKError("A CSV file or a page with sliders holds one chart. Name only one.")
    check_writable(args.output, overwrite=args.force)
    if suffix in IMAGES and find_browser() is None:
        raise MaxKError(NO_BROWSER)
    return suffix


def run(args: argparse.Namespace) -> None:
    if args.help:
        _print_help(args.charts)
        return
    if args.list:
        _print_list()
        return
    suffix = _suffix(args)
    scene = options.read_scene(args)
    given = options.read_values(args)
    saved = figures.read_data(args.data, args.charts)
    panels = [figures.panel(name, scene, given, saved) for name in args.charts]
    warn(figures.unused_setting_warnings(panels, given, lambda setting: setting.flag))

    live = options.split(args.live or ())
    unpinned = [setting for setting, pin in parameters.PINS.items() if pin.name not in given]
    page = live_page(*panels[0], live, cdn=args.cdn, unpinned=unpinned) if live else None
    views = [View.of(*panel) for panel in panels]
    figure = figures.figure_of(views)
    warn(warning for view in views for warning in view.warnings)
    if suffix in IMAGES:
        warn(print_warnings(figure, args.preset))
    data = page or export(views[0].table, figure, suffix, args.preset, cdn=args.cdn)
    write_whole(args.output, data, overwrite=args.force)
    print(figure["layout"]["meta"]["caption"])
