"""The command, and the Python, that remake a chart of the dashboard's."""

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


def program() -> str:
    """This installation's `maxk`: by name if that is the one on PATH, and otherwise in full."""
    own = shutil.which("maxk", path=sysconfig.get_path("scripts"))
    if own is None or own == shutil.which("maxk"):
        return "maxk"
    return own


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
        """Those that matter and are not at a default that a reader would take for granted."""
        chart, scene = self.view.chart, self.view.scene
        used = chart.uses if self.live else chart.used(scene)  # a slider may wake an idle one
        s = scene.but(v=scene.v).settings if "v" in used else scene.settings
        stated = {*SHARED, *s.changed(), "scope"}  # a lone --v would choose the scope
        return {name: getattr(s, name) for name in used if name in stated}

    def _paths(self) -> dict[str, str]:
        """Each model by zoo name, by its place in the shared folder, or as a file at hand."""
        folder, paths = self.local and os.environ.get("MAXK_MODELS"), dict[str, str]()
        for key, model in self.view.models.items():
            if key in ZOO:
                paths[key] = key
            elif folder and os.path.isfile(Path(folder, key)):  # noqa: PTH113 (pathlib's may raise)
                paths[key] = str(Path(folder, key))
            elif (path := f"./{model.name}") not in paths.values():
                paths[key] = path
            else:
                paths[key] = f"./{model.fingerprint[:6]}/{model.name}"
        return paths

    def _plugin(self, method: object) -> str | None:
        if not isinstance(method, Estimator) or method.name not in ORIGINS:
            return None
        path = ORIGINS[method.name][0]
        return str(path) if self.local else f"./{path.name}"

    def _plugins(self) -> list[str]:
        return list(dict.fromkeys(filter(None, map(self._plugin, self._settings().values()))))

    def needs(self) -> list[str]:
        """The files that must be in the reader's folder."""
        return [x[2:] for x in (*self._paths().values(), *self._plugins()) if x.startswith("./")]

    def command(self) -> str:
        words = [program() if self.local else "maxk", "figure", self.view.chart.name]
        paths = self._paths()
        for name, value in self._settings().items():
            if name in NAMING_MODELS:
                value = paths[value] if isinstance(value, str) else tuple(map(paths.get, value))
            words.append(f"--{name.replace('_', '-')}={spelled(value)}")
        files = [model for key, model in self.view.models.items() if key not in ZOO]
        first, *rest = [model.metadata.get("names", {}) for model in files] or [{}]
        if any(names != first for names in rest):
            return "# These files need different --names, which a command cannot give. Use Python."
        words += [f"--names={matrix}={tensor}" for matrix, tensor in first.items()]
        words += [f"--plugin={path}" for path in self._plugins()]
        words += ["--live", *self.live] if self.live else []
        words += [] if self.suffix in ("html", "csv") else [f"--preset={self.preset}"]
        words += ["-o", self.file]
        return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)

    def _model_code(self, key: str) -> str:
        path, names = self._paths()[key], self.view.models[key].metadata.get("names")
        return f"mk.load_model({path!r}, names={names!r})" if names else repr(path)

    def _code(self, name: str, value: Any) -> str:
        if name in NAMING_MODELS and isinstance(value, str):
            return self._model_code(value)
        if name in NAMING_MODELS:
            return f"[{', '.join(map(self._model_code, value))}]"
        if plugin := self._plugin(value):
            return f"runpy.run_path({plugin!r})[{ORIGINS[value.name][1]!r}]"
        if isinstance(value, tuple):
            return repr([str(item) for item in value])
        return repr(value if isinstance(value, int | float) else str(value))

    def python(self) -> str:
        """Without the sliders, which only the command offers."""
        settings, chart = self._settings(), self.view.chart
        model = [self._model_code(settings.pop("model"))] if "model" in settings else []
        keywords = [f"{name}={self._code(name, value)}" for name, value in settings.items()]
        arguments = ", ".join([repr(chart.name), *model, *keywords])
        lines = ["import runpy"] * bool(self._plugins()) + ["import maxk_core as mk", ""]
        if self.suffix == "csv":
            lines.append(f"mk.table({arguments}).to_csv({self.file!r}, index=False)")
        else:
            preset = "" if self.suffix == "html" else f", preset={self.preset!r}"
            lines += [
                f"figure = mk.figure({arguments})",
                f"mk.export(figure, {self.file!r}{preset})",
            ]
        return "\n".join(lines)
