"""Where the boxes and edges of the argument's graph lie.

There is a box for each step and each circuit matrix, and an edge from each input to the step that
reads it. A place is (x, y): x counts columns, called lanes, from the left, and y counts rows from
the top. A stage is one of the argument's four parts, such as Attention.
"""

import numpy as np

from maxk_core.estimators.note.graph import SOURCES, STEPS

Point = tuple[float, float]

HALF_WIDTH, HALF_HEIGHT = 0.44, 0.31  # of a box
EDGES = [(source, name) for name, step in STEPS.items() for source in step.inputs]
STAGE = {source: STEPS[name].stage for source, name in EDGES}  # for a matrix, that of its reader
STAGE |= {name: step.stage for name, step in STEPS.items()}
_SCORE_MATRICES = [name for name in SOURCES if STAGE[name] == 1]


def _rows() -> list[list[str]]:
    """The names in each row, from the top."""
    # Whatever follows from the score matrices goes as high as its inputs allow.
    row_of = dict.fromkeys(_SCORE_MATRICES, 0)
    for source, target in EDGES:
        if source in row_of:
            row_of[target] = max(row_of.get(target, 0), row_of[source] + 1)

    # The rest, and the steps that read a score matrix, go just above their first reader.
    for name in reversed([*SOURCES, *STEPS]):
        reads_scores = any((matrix, name) in EDGES for matrix in _SCORE_MATRICES)
        if name not in row_of or reads_scores:
            readers = [target for source, target in EDGES if source == name]
            row_of[name] = min(row_of[reader] for reader in readers) - 1

    names = [*STEPS, *SOURCES]
    return [[name for name in names if row_of[name] == y] for y in sorted(set(row_of.values()))]


def _places(rows: list[list[str]], lanes: int) -> dict[str, Point]:
    """The centre of each box. A row is centred under its inputs, to the nearest half lane."""
    places: dict[str, Point] = {}
    for y, row in enumerate(rows):
        # For each edge into the row: the lane where the row must start for it to be vertical.
        starts = [places[source][0] - row.index(name) for source, name in EDGES if name in row]
        centred = round(2 * np.mean(starts)) / 2 if starts else 0.0
        first_lane = min(centred, lanes - len(row))
        for i, name in enumerate(row):
            places[name] = (first_lane + i, y)
    return places


ROWS = _rows()
LANES = max(map(len, ROWS))
LEFT, RIGHT = -0.68, LANES - 0.48  # with room for the stages' names
PLACES = _places(ROWS, LANES)


def route(source: str, target: str) -> list[Point]:
    """The corners of an edge."""
    x0, y0 = PLACES[source]
    x1, y1 = PLACES[target]
    if y1 > y0 + 1:
        return _detour(source, target)
    inset = np.clip(0.35 * (x0 - x1), -0.4, 0.4)  # moves each end toward the other box
    return [(x0 - inset, y0 + HALF_HEIGHT), (x1 + inset, y1 - HALF_HEIGHT)]


def _detour(source: str, target: str) -> list[Point]:
    """An edge that skips a row runs down beside its target's lane, to miss the boxes between."""
    x0, y0 = PLACES[source]
    x1, y1 = PLACES[target]
    if x0 == x1:
        # Lanes go in pairs (0 and 1, 2 and 3), and the edge passes on the outside of its pair.
        side = HALF_WIDTH if x1 % 2 else -HALF_WIDTH
        start = x0 + side
    else:
        side = HALF_WIDTH if x0 > x1 else -HALF_WIDTH  # the target's side that faces the source
        start = x0 - side
    beside = x1 + 1.1 * side
    top, bottom = y0 + 0.12, y1 - 0.12
    return [(start, top), (beside, top), (beside, bottom), (x1 + side, bottom)]


def outline(stage: int) -> str:
    """An SVG path around a stage. Stages that share a row divide it between them."""
    left: list[Point] = []
    right: list[Point] = []
    for y, row in enumerate(ROWS):
        lanes = [PLACES[name][0] for name in row if STAGE[name] == stage]
        if not lanes:
            continue
        x0 = LEFT if STAGE[row[0]] == stage else min(lanes) - 0.5
        x1 = RIGHT if STAGE[row[-1]] == stage else max(lanes) + 0.5
        left += [(x0, y - 0.5), (x0, y + 0.5)]
        right += [(x1, y - 0.5), (x1, y + 0.5)]
    corners = left + right[::-1]
    return "M" + "L".join(f"{x:g},{y:g}" for x, y in corners) + "Z"
