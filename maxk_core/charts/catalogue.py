"""Every chart by name."""

from maxk_core.charts import debugger, input, intermediates, models, overview, sandbox, truth

CHARTS = {
    chart.name: chart
    for page in (truth, overview, intermediates, debugger, input, sandbox, models)
    for chart in page.CHARTS
}
