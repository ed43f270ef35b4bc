"""The dashboard's entry point: `streamlit run dashboard.py`."""

import importlib
import threading

import streamlit as st

# The numerical libraries take a second to load. They do so while the browser loads its own.
_loading = threading.Thread(target=importlib.import_module, args=("maxk_core.ui.shell",))
_loading.start()


def main() -> None:
    _loading.join()
    from maxk_core.ui import shell, state
    from maxk_core.ui.text import errors_shown, plain

    page = st.navigation([shell.page(name) for name in shell.TITLES], position="top")
    problems = state.synchronise()
    shell.dress()
    shell.sidebar()
    with st.container(key="notices"):
        for problem in problems:
            st.warning(plain(problem))
    with errors_shown():
        page.run()


# Without st.App, a cold link would run a file in pages/ alone, with no sidebar.
app = st.App(main)
