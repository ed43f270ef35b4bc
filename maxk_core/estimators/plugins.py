"""Estimators from a Python file. Only the command line calls this: never an upload or a link."""

import hashlib
import runpy
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from maxk_core.errors import MaxKError
from maxk_core.estimators.estimator import Estimator, explained, revision_of_code
from maxk_core.estimators.methods import METHODS
from maxk_core.running import own_code

ORIGINS: dict[str, tuple[Path, str]] = {}  # by estimator's name: its file, and its variable there


def load_plugin(path: Path) -> None:
    """Run the file, and offer by name each Estimator among its variables."""
    if not path.is_file():
        raise MaxKError(f"The plugin {path} is not a file.")
    sys.path.append(str(path.resolve().parent))  # so that it can import its neighbours
    try:
        with np.errstate():  # which undoes any `np.seterr` of its own
            variables = runpy.run_path(str(path), run_name="<plugin>")
    except (Exception, SystemExit) as error:
        raise MaxKError(f"The plugin {path} failed: {explained(error)}") from error
    new_estimators = {
        value: variable
        for variable, value in variables.items()
        if isinstance(value, Estimator) and value not in METHODS.values()
    }
    if not new_estimators:
        raise MaxKError(
            f"The plugin {path} has no estimator. Assign one to a variable: "
            'mine = mk.Estimator("mine", function).'
        )
    texts = b"".join(map(Path.read_bytes, own_code.imported_files(path)))
    revision = revision_of_code(hashlib.sha256(texts).hexdigest())
    for estimator, variable in new_estimators.items():
        if estimator.name in METHODS:
            raise MaxKError(f"The plugin {path} names an estimator {estimator}, which is taken.")
        METHODS[estimator.name] = replace(estimator, revision=revision, cache_key=revision)
        ORIGINS[estimator.name] = path.resolve(), variable
