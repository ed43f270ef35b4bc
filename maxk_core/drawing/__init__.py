"""Tables in, Plotly traces out. It computes nothing about a model."""
