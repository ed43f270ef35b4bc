"""Every chart by name."""

from maxk_core.charts import (
    breakdown,
    circuits,
    detection,
    efficiency,
    graph,
    intermediates,
    joint,
    one_input,
    overview,
    pinned,
    sandbox,
    scatter,
    training,
    trends,
)

CHARTS = {
    chart.name: chart
    for chart in (
        scatter.SCATTER,
        *trends.CHARTS,
        efficiency.COST,
        *overview.CHARTS,
        *intermediates.CHARTS,
        graph.GRAPH,
        joint.JOINT,
        breakdown.BREAKDOWN,
        *pinned.CHARTS,
        *one_input.CHARTS,
        detection.DETECTION,
        *sandbox.CHARTS,
        *circuits.CHARTS,
        *training.CHARTS,
    )
}
