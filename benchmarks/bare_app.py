"""The baseline for latency: one slider, and as many trivial charts as the URL asks for."""

import plotly.graph_objects as go
import streamlit as st

st.set_page_config(layout="wide")
st.title("Bare")
value = st.sidebar.slider("Value", 0.0, 1.0, 0.1, key="sidebar-sigma")
for i in range(int(st.query_params["charts"])):
    st.plotly_chart(go.Figure(go.Scatter(x=[0, 1, 2], y=[i, value, 1])), key=f"chart-{i}")
