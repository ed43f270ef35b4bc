"""The charts of the Debugger page."""

from maxk_core.charts.debugger import blame, breakdown, graph, joint, ladder, pinned

CHARTS = (graph.GRAPH, joint.JOINT, blame.BLAME, breakdown.BREAKDOWN, ladder.LADDER, *pinned.CHARTS)
