"""Every chart as a name, settings -> table, and table -> Plotly figure."""
