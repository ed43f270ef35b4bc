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
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from maxk_core.charts.view import NAMING_MODELS, View
from maxk_core.estimators.estimator import Estimator
from maxk_core.estimators.plugins import ORIGINS
from maxk_core.model.zoo import ZOO
from maxk_core.scene.kinds import spelled
from maxk_core.scene.settings import SHARED

_READERS_FOLDER = "./"


def program() -> str:
    """This installation's `maxk`: by name if that is the one on PATH, and otherwise in full."""
    installed = shutil.which("maxk", path=sysconfig.get_path("scripts"))
    if installed is None or installed == shutil.which("maxk"):
        return "maxk"
    return installed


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

    def _settings(self) -> dict[str, Any]:
        """The settings to state: those in use, but for defaults that go without saying."""
        chart, scene = self.view.chart, self.view.scene
        # A slider may make an idle setting matter.
        used = chart.uses if self.live else chart.used(scene)
        if "v" in used:
            scene = scene.but(v=scene.v)  # this writes out the default v, which the model decides
        # The scope is always stated, because a lone --v would change it.
        stated = {*SHARED, *scene.settings.changed(), "scope"}
        return {name: getattr(scene.settings, name) for name in used if name in stated}

    def _paths(self) -> dict[str, str]:
        """By each model's key: its zoo name, its path in the shared folder, or a reader's file."""
        folder = os.environ.get("MAXK_MODELS") if self.local else None
        paths: dict[str, str] = {}
        for key, model in self.view.models.items():
            plain_path = _READERS_FOLDER + model.name
            if key in ZOO:
                paths[key] = key
            elif folder and os.path.isfile(Path(folder, key)):  # noqa: PTH113 (pathlib's may raise)
                paths[key] = str(Path(folder, key))
            elif plain_path not in paths.values():
                paths[key] = plain_path
            else:  # another model has this name
                paths[key] = f"{_READERS_FOLDER}{model.fingerprint[:6]}/{model.name}"
        return paths

    def _plugin(self, value: object) -> str | None:
        """The plugin file that a setting's value comes from, if it is a plugin's method."""
        if not isinstance(value, Estimator) or value.name not in ORIGINS:
            return None
        path, _ = ORIGINS[value.name]
        return str(path) if self.local else _READERS_FOLDER + path.name

    def _plugins(self) -> list[str]:
        paths: list[str] = []
        for value in self._settings().values():
            path = self._plugin(value)
            if path is not None and path not in paths:
                paths.append(path)
        return paths

    def needs(self) -> list[str]:
        """The files that must be in the reader's folder."""
        paths = [*self._paths().values(), *self._plugins()]
        return [
            path.removeprefix(_READERS_FOLDER) for path in paths if path.startswith(_READERS_FOLDER)
        ]

    def _setting_flags(self) -> list[str]:
        paths = self._paths()
        flags = []
        for name, value in self._settings().items():
            if name not in NAMING_MODELS:
                text = spelled(value)
            elif isinstance(value, str):
                text = spelled(paths[value])
            else:
                text = spelled(tuple(paths.get(key) for key in value))
            flags.append(f"--{name.replace('_', '-')}={text}")
        return flags

    def _tensor_names(self) -> dict[str, str] | None:
        """The tensor that the models' files hold each matrix in, or None if the files differ."""
        from_files = [model for key, model in self.view.models.items() if key not in ZOO]
        if not from_files:
            return {}
        first, *rest = [model.metadata.get("names", {}) for model in from_files]
        return first if all(names == first for names in rest) else None

    def command(self) -> str:
        tensor_names = self._tensor_names()
        if tensor_names is None:
            return "# These files need different --names, which a command cannot give. Use Python."
        arguments = [program() if self.local else "maxk", "figure", self.view.chart.name]
        arguments += self._setting_flags()
        arguments += [f"--names={matrix}={tensor}" for matrix, tensor in tensor_names.items()]
        arguments += [f"--plugin={path}" for path in self._plugins()]
        if self.live:
            arguments += ["--live", *self.live]
        if self.suffix not in ("html", "csv"):
            arguments.append(f"--preset={self.preset}")
        arguments += ["-o", self.file]
        return subprocess.list2cmdline(arguments) if os.name == "nt" else shlex.join(arguments)

    def _model_code(self, key: str) -> str:
        path = self._paths()[key]
        names = self.view.models[key].metadata.get("names")
        return f"mk.load_model({path!r}, names={names!r})" if names else repr(path)

    def _code(self, name: str, value: Any) -> str:
        """A Python expression for this setting's value."""
        if name in NAMING_MODELS and isinstance(value, str):
            return self._model_code(value)
        if name in NAMING_MODELS:
            return f"[{', '.join(map(self._model_code, value))}]"
        if plugin := self._plugin(value):
            _, variable = ORIGINS[value.name]
            return f"runpy.run_path({plugin!r})[{variable!r}]"
        if isinstance(value, tuple):
            return repr([str(item) for item in value])
        return repr(value if isinstance(value, int | float) else str(value))

    def _python_arguments(self) -> str:
        settings = self._settings()
        arguments = [repr(self.view.chart.name)]
        if "model" in settings:
            arguments.append(self._model_code(settings.pop("model")))
        arguments += [f"{name}={self._code(name, value)}" for name, value in settings.items()]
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
