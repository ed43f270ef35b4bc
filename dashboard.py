"""The dashboard's entry point: `streamlit run dashboard.py`."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import streamlit as st

from maxk_core.running.threads import one_blas_thread
from maxk_core.ui.browser import scripts
from maxk_core.ui.browser.busy import counting_request
from maxk_core.ui.browser.routes import ROUTES


@counting_request()
def main() -> None:
    # The browser's libraries and Python's each take a second to load, so let them do it together.
    scripts.prepare()
    from maxk_core.ui import own_models, shell, sidebar, state
    from maxk_core.ui.text import errors_shown, plain

    # The settings go first: a page announced without them gets two entries in the history.
    problems = state.synchronise()
    page = st.navigation(shell.menu(), position="top")
    shell.navigate(page)
    shell.dress(page)
    sidebar.draw(shell.name_of(page))
    with st.container(key="notices"):
        for problem in problems:
            st.warning(plain(problem))
        own_models.notices()
    with errors_shown():
        page.run()


@asynccontextmanager
async def serving(_app: object) -> AsyncIterator[None]:
    """Visitors take turns on the cores, and BLAS's own threads would only fight over them."""
    with one_blas_thread():
        yield


# Without st.App, a cold link would run a file in pages/ alone, with no sidebar.
app = st.App(main, routes=ROUTES, lifespan=serving)
