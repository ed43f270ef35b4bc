"""write the tour, with its sliders, as a static site"""

import argparse

from maxk_core.atomic import as_path
from maxk_core.cli import options
from maxk_core.exports.web.site import check_folder, site_files, write_site
from maxk_core.model.inputs import Distinct
from maxk_core.scene.settings import MODEL, NOTES_SIGMA, SAMPLES, SCALE, SEED


def add_arguments(parser: argparse.ArgumentParser) -> None:
    about = "a new or empty folder, or one that this command made"
    parser.add_argument("-o", dest="output", type=as_path, required=True, metavar="DIR", help=about)
    options.add_settings(parser, [MODEL, SCALE, SEED, SAMPLES])
    about = f"the noise that the steps open with (default {NOTES_SIGMA} for a zoo model, or else 0)"
    parser.add_argument("--sigma", metavar="X", help=about)
    options.add_names(parser)


def run(args: argparse.Namespace) -> None:
    check_folder(args.output)
    scene = options.read_scene(args)
    if scene.experiment.base.input_kind != Distinct.name:
        options.say(f"The tour is about the note's task, so its inputs are {Distinct.about}.")
    files = site_files(scene, is_sigma_chosen=args.sigma is not None)
    write_site(args.output, files)
    megabytes = sum(map(len, files.values())) / 1e6
    print(f"Wrote {megabytes:.1f} MB. Open {args.output / 'index.html'}.")
