"""What a chart is drawn from: an experiment, options, and how their values are typed."""
