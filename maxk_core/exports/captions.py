"""What travels with an exported chart: its caption and the command that remakes it."""

import shlex

from maxk_core.charts.chart import Chart
from maxk_core.model.zoo import ZOO
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import SHARED

_SYMBOLS = {"sigma": "σ", "bins": "b", "rho": "correlation", "last": "last token"}
_STATED_OTHERWISE = {
    "model",
    "scale",
    "samples",
    "draws",
    "axis",
    "style",
    "beside",
    "scope",
    "pin_model",
}


def _stated(chart: Chart, scene: Scene) -> dict[str, str]:
    """The settings that the chart depends on, with the defaults that depend on the model."""
    resolved = {name: getattr(scene, name) for name in ("v", "logit") if name in chart.uses}
    stated = scene.but(**resolved).settings.as_text(chart.uses)
    if stated.get("scope") == "overall":
        del stated["v"]
    return stated


def caption(chart: Chart, scene: Scene) -> str:
    s, stated, facts = scene.settings, _stated(chart, scene), []
    if "model" in stated:
        model = scene.clean
        shape = f"k={model.k}, n={model.n}, d={model.d}, attention scale {model.attn_scale:.5g}"
        facts.append(f"model {model.name} ({shape})")
    if "pin_model" in stated:
        facts.append(f"pinned model {scene.pinned.clean.name}")
    facts += [
        f"{_SYMBOLS.get(name, name.replace('pin_', 'pinned ').replace('_', ' '))} = {text}"
        for name, text in stated.items()
        if name not in _STATED_OTHERWISE
    ]
    if "draws" in stated:
        facts.append(f"seeds 0 to {s.draws - 1}")
    if "samples" in stated:
        facts.append(f"{s.samples:,} samples")
    sentence = "; ".join(facts)
    return f"{chart.title}. {chart.reading} Settings: {sentence}."


def command(chart: Chart, scene: Scene, preset: str, suffix: str) -> str:
    stated, changed = _stated(chart, scene), scene.settings.changed()
    for name in {"model", "pin_model"} & stated.keys():
        if stated[name] not in ZOO:  # a visitor's own model: name its file, never a zoo model
            stated[name] = f"./{scene.load(stated[name]).name}"
    flags = [
        shlex.quote(f"--{name.replace('_', '-')}={text}")
        for name, text in stated.items()
        if name in SHARED or name in changed or name == "v"
    ]
    return f"maxk figure {chart.name} {' '.join(flags)} --preset={preset} -o {chart.name}.{suffix}"
