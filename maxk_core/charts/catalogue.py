"""Every chart by name."""

from maxk_core.charts import (
    debugger,
    input,
    intermediates,
    models,
    overview,
    proof,
    sandbox,
    surprise,
    tour,
    truth,
)

CHARTS = {
    chart.name: chart
    for page in (
        truth,
        overview,
        intermediates,
        debugger,
        input,
        proof,
        surprise,
        sandbox,
        tour,
        models,
    )
    for chart in page.CHARTS
}
