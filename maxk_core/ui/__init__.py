"""The only Streamlit code in the package: state, controls and the frame around a chart."""
