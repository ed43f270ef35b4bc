"""train a model, or remake one of the zoo's, and write it as .npz"""

import argparse

from maxk_core.atomic import check_writable
from maxk_core.charts.models.training import RECIPE, TRAINING_STEPS, D, K, N, recipe_of
from maxk_core.checkpoints.native import save_model
from maxk_core.checkpoints.zoo import ZOO
from maxk_core.cli import options
from maxk_core.errors import MaxKError
from maxk_core.model.training import Recipe, snapshots
from maxk_core.model.weights import Model
from maxk_core.running import ticks


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_settings(parser, (K, N, D, TRAINING_STEPS))
    parser.add_argument("--inputs", metavar="X", help="distinct (the default) or repeats")
    parser.add_argument("--seed", dest="train_seed", metavar="X", help="the seed (default 0)")
    parser.add_argument("--zoo", choices=ZOO, help="follow this zoo model's recipe instead")
    options.add_output(parser, "the model file")


def _trained(recipe: Recipe) -> Model:
    def show_progress(fraction: float) -> None:
        steps_done = round(fraction * recipe.steps)
        bar.update(steps_done - bar.n)

    with options.progress_bar(recipe.steps, "step") as bar, ticks.watching(show_progress):
        for snapshot in snapshots(recipe):
            bar.set_postfix(
                loss=f"{snapshot.loss:.3g}", accuracy=f"{snapshot.accuracy:.4f}", refresh=False
            )
        show_progress(1.0)
    return snapshot.model


def run(args: argparse.Namespace) -> None:
    if args.zoo and any(getattr(args, setting.name) is not None for setting in RECIPE):
        raise MaxKError(
            "--zoo sets the whole recipe. Leave out --k, --n, --d, --steps, --inputs and --seed."
        )
    recipe = ZOO[args.zoo].recipe if args.zoo else recipe_of(options.read_scene(args))
    check_writable(args.output, overwrite=args.force)
    model = _trained(recipe) if isinstance(recipe, Recipe) else recipe.build()
    save_model(model, args.output, overwrite=args.force)
    print(f"{args.output}: k={model.k}, n={model.n}, d={model.d}, {recipe}")
    print(f"Its inputs are {model.inputs}.")
