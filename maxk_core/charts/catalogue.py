"""Every chart by name."""

from maxk_core.charts import (
    attention,
    debugger,
    input,
    intermediates,
    logits,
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
        attention,
        logits,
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
