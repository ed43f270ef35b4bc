"""Each method's colour, which brings its shape with it."""

from collections.abc import Iterable

from maxk_core.drawing import theme
from maxk_core.estimators.estimator import Estimator
from maxk_core.estimators.methods import AS_PUBLISHED, METHODS, PAPER, REFINED
from maxk_core.scene.scene import Scene

# A user's methods join these as they are first drawn. Each keeps its colour too, until the spare
# colours run out.
_colours = {
    PAPER.name: theme.PAPER_COLOUR,
    AS_PUBLISHED.name: theme.AS_PUBLISHED_COLOUR,
    REFINED.name: theme.REFINED_COLOUR,
}
_BUILT_IN = len(_colours)


def _own_colour(name: str) -> str:
    for known in *METHODS, name:  # plugins come first, so that their order decides
        spare = theme.OTHER_METHODS[(len(_colours) - _BUILT_IN) % len(theme.OTHER_METHODS)]
        _colours.setdefault(known, spare)
    return _colours[name]


def method_colours(methods: Iterable[Estimator | str]) -> dict[str, str]:
    """By name. "paper (output patched)" has the colour of `paper`, unless that is taken here."""
    names = list(dict.fromkeys(map(str, methods)))
    colours: dict[str, str] = {}
    for name in sorted(names, key=lambda name: name not in METHODS):
        unchanged = name.partition(" (")[0]
        is_free = name not in METHODS and unchanged in METHODS and unchanged not in names
        choices = [_own_colour(unchanged if is_free else name), *theme.OTHER_METHODS]
        untaken = [colour for colour in choices if colour not in colours.values()]
        colours[name] = (untaken or choices)[0]
    return {name: colours[name] for name in names}


def estimate_colour(scene: Scene) -> str:
    """For a chart of the scene's method alone."""
    return _own_colour(scene.experiment.method.name)
