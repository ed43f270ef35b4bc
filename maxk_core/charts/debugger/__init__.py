"""The charts of the Debugger page."""

from maxk_core.charts.debugger import breakdown, graph, joint, pinned

CHARTS = (graph.GRAPH, joint.JOINT, breakdown.BREAKDOWN, *pinned.CHARTS)
