"""make any of the dashboard's charts as a file"""

import argparse
import sys

from maxk_core import limits
from maxk_core.atomic import check_writable, write_whole
from maxk_core.charts.catalogue import CHARTS
from maxk_core.cli import options
from maxk_core.errors import MaxKError
from maxk_core.exports.captions import caption
from maxk_core.exports.files import IMAGES, MIME_TYPES, PRESETS, export
from maxk_core.exports.renderer import NO_BROWSER, find_browser
from maxk_core.scene.settings import FIELDS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="the chart")
    parser.add_argument("--list", action="store_true", help="name the charts")
    options.add_output(parser, f"ends in .{', .'.join(MIME_TYPES)}", required=False)
    parser.add_argument(
        "--preset", choices=PRESETS, default="full", help="size and type (default full)"
    )
    options.add_names(parser)
    used = {name for chart in CHARTS.values() for name in chart.uses}
    options.add_settings(parser, [name for name in FIELDS if name in used])


def run(args: argparse.Namespace) -> None:
    if args.list:
        for chart in CHARTS.values():
            print(f"{chart.name:<21} {chart.title}")
        return
    if args.name is None or args.output is None:
        raise MaxKError("Give a chart's NAME and -o FILE. `maxk figure --list` names the charts.")
    chart = CHARTS[limits.one_of("The chart", args.name, CHARTS)]
    suffix = limits.one_of("The file's extension", args.output.suffix[1:].lower(), MIME_TYPES)
    check_writable(args.output, overwrite=args.force)
    if suffix in IMAGES and find_browser() is None:
        raise MaxKError(NO_BROWSER)

    if args.v is not None and args.scope is None and "scope" in chart.uses:
        args.scope = "v"
    scene = options.read_scene(args)
    asked = scene.settings
    scene = chart.scene(scene)
    for name in FIELDS:
        if getattr(args, name, None) is not None:
            flag, used = f"--{name.replace('_', '-')}", getattr(scene.settings, name)
            if name not in chart.uses:
                print(f"maxk: {chart.name} does not use {flag}.", file=sys.stderr)
            elif used != getattr(asked, name) and name != "tokens":  # tokens are only respelled
                print(f"maxk: {chart.name} is drawn with {flag} {used} instead.", file=sys.stderr)
    table = chart.whole_table(scene)
    options.warn(table.attrs.get("warnings", ()))
    data = export(table, chart.figure(table, scene), suffix, args.preset)
    write_whole(args.output, data, overwrite=args.force)
    print(caption(chart, scene))
