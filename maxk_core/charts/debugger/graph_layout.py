"""Where the graph's boxes and edges lie: (lane, row), from the nodes' inputs and stages."""

import numpy as np

from maxk_core.estimators.note.nodes import NODES, SOURCES

HALF_WIDTH, HALF_HEIGHT = 0.44, 0.31  # of a box
EDGES = [(source, name) for name, node in NODES.items() for source in node.inputs]
STAGE = {source: NODES[name].stage for source, name in EDGES}  # for a matrix, that of its reader
STAGE |= {name: node.stage for name, node in NODES.items()}


def _rows() -> list[list[str]]:
    """What follows from the scores comes as early as it can, and what feeds it as late."""
    row = {name: 0 for name in SOURCES if STAGE[name] == 1}
    for source, name in EDGES:
        if source in row:
            row[name] = max(row.get(name, 0), row[source] + 1)
    for name in reversed([*SOURCES, *NODES]):
        if name not in row or any((matrix, name) in EDGES for matrix in ("EQKE", "EQKP")):
            row[name] = min(row[user] for source, user in EDGES if source == name) - 1
    return [[one for one in NODES | SOURCES if row[one] == y] for y in sorted({*row.values()})]


ROWS = _rows()
LANES = max(map(len, ROWS))
LEFT, RIGHT = -0.68, LANES - 0.48  # with room for the stages' names
PLACES: dict[str, tuple[float, float]] = {}
for _y, _row in enumerate(ROWS):  # each row is centred under its inputs
    _shifts = [PLACES[source][0] - _row.index(name) for source, name in EDGES if name in _row]
    _first = min(round(2 * np.mean(_shifts or 0)) / 2, LANES - len(_row))
    PLACES |= {name: (_first + i, _y) for i, name in enumerate(_row)}


def route(source: str, target: str) -> list[tuple[float, float]]:
    """The corners of an edge. One that skips a row runs down beside its target's lane."""
    (x0, y0), (x1, y1) = PLACES[source], PLACES[target]
    if y1 == y0 + 1:
        inset = np.clip(0.35 * (x0 - x1), -0.4, 0.4)
        return [(x0 - inset, y0 + HALF_HEIGHT), (x1 + inset, y1 - HALF_HEIGHT)]
    side = HALF_WIDTH * (np.sign(x0 - x1) or (1 if x1 % 2 else -1))
    beside, y0, y1 = x1 + 1.1 * side, y0 + 0.12, y1 - 0.12
    return [(x0 + side * (1 if x0 == x1 else -1), y0), (beside, y0), (beside, y1), (x1 + side, y1)]


def outline(stage: int) -> str:
    """A path around a stage. Stages that share a row divide it between them."""
    left, right = [], []
    for y, row in enumerate(ROWS):
        if own := [PLACES[name][0] for name in row if STAGE[name] == stage]:
            x0 = LEFT if STAGE[row[0]] == stage else min(own) - 0.5
            x1 = RIGHT if STAGE[row[-1]] == stage else max(own) + 0.5
            left += [(x0, y - 0.5), (x0, y + 0.5)]
            right += [(x1, y - 0.5), (x1, y + 0.5)]
    return "M" + "L".join(f"{x:g},{y:g}" for x, y in left + right[::-1]) + "Z"
