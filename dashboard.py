"""The dashboard's entry point: `streamlit run dashboard.py`."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import streamlit as st

from maxk_core.running.threads import one_blas_thread
from maxk_core.ui.browser import scripts
from maxk_core.ui.browser.routes import ROUTES, counting_request
from maxk_core.ui.session_lock import one_lock_per_session


@counting_request()
def main() -> None:
    # The browser's libraries and Python's each take a second to load, so let them do it together.
    scripts.prepare()
    from maxk_core.ui import navigation, shell, state
    from maxk_core.ui.models import training
    from maxk_core.ui.text import errors_shown

    navigation.listen()
    problems = state.begin_run()
    page = navigation.menu()
    shell.apply_styles()
    training.list_ended_run()
    shell.notices(problems)
    with errors_shown():
        page.run()


@asynccontextmanager
async def serving(_app: object) -> AsyncIterator[None]:
    # Visitors take turns on the cores, and BLAS's own threads would only fight over them.
    with one_blas_thread(), one_lock_per_session():
        yield


# Without st.App, a cold link would run a file in pages/ alone, with no sidebar.
app = st.App(main, routes=ROUTES, lifespan=serving)
