"""The command, and the Python, that remake a chart of the dashboard's.

The reader is whoever will run them. A file that the reader must supply has a path that starts
with "./", in the reader's own folder.
"""

import os
import shlex
import shutil
import subprocess
import sysconfig
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from maxk_core import parameters
from maxk_core.charts.debugger.blame import SCOPE
from maxk_core.charts.debugger.sides import PINNED, pinned_experiment
from maxk_core.charts.view import View
from maxk_core.checkpoints.files import CONFIG
from maxk_core.checkpoints.folder import shared_folder
from maxk_core.checkpoints.zoo import is_from_zoo
from maxk_core.errors import MaxKError
from maxk_core.estimators.estimator import Estimator
from maxk_core.estimators.plugins import ORIGINS
from maxk_core.model.weights import SET_BY_YOU, Model
from maxk_core.parameters import PARAMETERS
from maxk_core.scene.kinds import spelled
from maxk_core.scene.settings import V

_READERS_FOLDER = "./"


def program() -> str:
    """This installation's `maxk`: by name if that is the one on PATH, and otherwise in full."""
    installed = shutil.which("maxk", path=sysconfig.get_path("scripts"))
    if installed is None or installed == shutil.which("maxk"):
        return "maxk"
    return installed


def _shared_path(model: Model) -> str | None:
    """Where the server's shared folder holds this model. An upload may only have a file's name."""
    folder = shared_folder()
    with suppress(MaxKError):
        if folder and (held := folder.load(model.name)) and held.fingerprint == model.fingerprint:
            return str(folder.path / model.name)
    return None


@dataclass(frozen=True)
class Remake:
    view: View
    suffix: str = "pdf"
    preset: str = "full"
    live: Sequence[str] = ()  # the sliders of an HTML file
    local: bool = False  # whether the reader is at this machine, and may be told its paths

    @property
    def file(self) -> str:
        return f"{self.view.chart.name}.{self.suffix}"

    def _values(self) -> dict[str, Any]:
        """By parameter: what is in use, but for defaults that go without saying."""
        uses, scene = self.view.chart.uses, self.view.scene
        # A slider may make another setting matter.
        stated = uses.unfixed if self.live else uses.offered(scene)
        if V in stated:
            scene = scene.at({V: scene.v})  # this writes out the default, which the model decides
        values = parameters.values_of(scene, stated)
        if SCOPE in stated:  # even its default, since a lone --v would change it
            values[SCOPE.name] = scene[SCOPE]
        if PINNED in stated and self.live:  # or the sliders would move both sides
            values |= parameters.pins_of(pinned_experiment(scene))
        return {name: value for name, value in values.items() if value is not None}

    def _paths(self) -> dict[Model, str]:
        """Each model's zoo name, its path in the shared folder, or a reader's file."""
        paths: dict[Model, str] = {}
        for model in self.view.models:
            plain_path = _READERS_FOLDER + model.name
            if is_from_zoo(model):
                paths[model] = model.name
            elif self.local and (shared := _shared_path(model)):
                paths[model] = shared
            elif plain_path not in paths.values():
                paths[model] = plain_path
            else:  # another model has this name
                paths[model] = f"{_READERS_FOLDER}other-{len(paths)}/{model.name}"
        return paths

    def _plugin(self, value: object) -> str | None:
        """The plugin file that a setting's value comes from, if it is a plugin's method."""
        if not isinstance(value, Estimator) or value.name not in ORIGINS:
            return None
        path, _ = ORIGINS[value.name]
        return str(path) if self.local else _READERS_FOLDER + path.name

    def _plugins(self) -> list[str]:
        paths: list[str] = []
        for value in self._values().values():
            path = self._plugin(value)
            if path is not None and path not in paths:
                paths.append(path)
        return paths

    def needs(self) -> list[str]:
        """The files that must be in the reader's folder."""
        paths = [*self._paths().values(), *self._plugins()]
        for model, path in self._paths().items():
            if CONFIG in model.source:
                paths.append(path.removesuffix(model.name) + CONFIG)
        paths = list(dict.fromkeys(paths))
        return [
            path.removeprefix(_READERS_FOLDER) for path in paths if path.startswith(_READERS_FOLDER)
        ]

    def _flags(self) -> list[str]:
        paths = self._paths()
        flags = []
        for name, value in self._values().items():
            if PARAMETERS[name].holds_models:
                value = tuple(map(paths.get, value)) if isinstance(value, tuple) else paths[value]
            flags.append(f"{PARAMETERS[name].flag}={spelled(value)}")
        return flags

    def _tensor_names(self) -> dict[str, str] | None:
        """The tensor that the models' files hold each matrix in, or None if the files differ."""
        from_files = [model for model in self.view.models if not is_from_zoo(model)]
        if not from_files:
            return {}
        first, *rest = [model.metadata.get("names", {}) for model in from_files]
        return first if all(names == first for names in rest) else None

    def command(self) -> str:
        tensor_names = self._tensor_names()
        if tensor_names is None:
            return "# These files need different --names, which a command cannot give. Use Python."
        arguments = [program() if self.local else "maxk", "figure", self.view.chart.name]
        arguments += self._flags()
        arguments += [f"--names={matrix}={tensor}" for matrix, tensor in tensor_names.items()]
        arguments += [f"--plugin={path}" for path in self._plugins()]
        if self.live:
            arguments += ["--live", *self.live]
        if self.suffix not in ("html", "csv"):
            arguments.append(f"--preset={self.preset}")
        arguments += ["-o", self.file]
        return subprocess.list2cmdline(arguments) if os.name == "nt" else shlex.join(arguments)

    def _code(self, value: Any) -> str:
        """A Python expression for a setting's value."""
        if isinstance(value, Model):
            path, names = self._paths()[value], value.metadata.get("names")
            told = f", names={names!r}" if names else ""
            if value.scale_source == SET_BY_YOU:
                told += f", attn_scale={value.attn_scale!r}"
            return f"mk.load_model({path!r}{told})" if told else repr(path)
        if plugin := self._plugin(value):
            _, variable = ORIGINS[value.name]
            return f"runpy.run_path({plugin!r})[{variable!r}]"
        if isinstance(value, tuple):
            return f"[{', '.join(map(self._code, value))}]"
        return repr(value if isinstance(value, int | float) else str(value))

    def _python_arguments(self) -> str:
        values = self._values()
        arguments = [repr(self.view.chart.name)]
        if "model" in values:
            arguments.append(self._code(values.pop("model")))
        arguments += [f"{name}={self._code(value)}" for name, value in values.items()]
        return ", ".join(arguments)

    def python(self) -> str:
        """A script that writes the same file, but without sliders: only the command offers them."""
        arguments = self._python_arguments()
        lines = ["import maxk_core as mk", ""]
        if self._plugins():
            lines.insert(0, "import runpy")
        if self.suffix == "csv":
            lines.append(f"mk.table({arguments}).to_csv({self.file!r}, index=False)")
        else:
            preset = "" if self.suffix == "html" else f", preset={self.preset!r}"
            lines += [
                f"figure = mk.figure({arguments})",
                f"mk.export(figure, {self.file!r}{preset})",
            ]
        return "\n".join(lines)
