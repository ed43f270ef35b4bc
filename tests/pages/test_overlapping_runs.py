"""An action that arrives while the visitor's last run is still going."""

from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from anyio.from_thread import start_blocking_portal
from streamlit.proto.WidgetStates_pb2 import WidgetStates
from streamlit.runtime.scriptrunner import StopException, get_script_run_ctx, script_runner
from streamlit.runtime.state import SessionState
from streamlit.runtime.state.common import WidgetMetadata

import dashboard
import maxk_core as mk
from maxk_core.checkpoints.files import read_model
from maxk_core.ui.models import uploading
from tests.pages.session import Session

WIDGET = f"$$ID-{'0' * 32}-slider"


@pytest.fixture(autouse=True)
def as_served():
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(dashboard.serving(None)),
    ):
        yield


def run_on(session, end_if_replaced=lambda: None):
    return script_runner.SafeSessionState(session, end_if_replaced)


def slider(serializer=int):
    return WidgetMetadata(WIDGET, lambda sent: sent or 3, serializer, "int_value")


def moved_to(value):
    return WidgetStates(widgets=[{"id": WIDGET, "int_value": value}, {"id": "another"}])


def test_a_new_run_waits_while_the_old_one_loops_over_the_widgets():
    session = SessionState()
    old, new = run_on(session), run_on(session)
    with ThreadPoolExecutor(1) as thread:
        begun = []

        def overtaken(value):
            begun.append(thread.submit(new.on_script_will_rerun, moved_to(7)))
            wait(begun, timeout=0.2)  # its chance to go wrong
            return value

        old.register_widget(slider(overtaken), "slider")
        assert [widget.int_value for widget in old.get_widget_states()] == [3]
        begun[0].result()
    assert new["slider"] == 7


def test_visitors_do_not_wait_for_each_other():
    mine, theirs = run_on(SessionState()), run_on(SessionState())
    with ThreadPoolExecutor(1) as thread, mine.query_params():  # which holds my lock
        thread.submit(theirs.__setitem__, "page", "tour").result(timeout=60)
    assert ("page" in mine, theirs["page"]) == (False, "tour")


def test_a_replaced_run_does_not_put_back_an_older_value():
    def replaced():
        raise StopException

    session = SessionState()
    old, new = run_on(session, replaced), run_on(session)
    new.register_widget(slider(), "slider")
    new.on_script_will_rerun(moved_to(7))
    with pytest.raises(StopException):
        old.on_script_will_rerun(moved_to(5))
    assert new["slider"] == 7


def test_an_action_while_files_are_read_drops_none_of_them(tmp_path, monkeypatch):
    def read_while_replaced(*args):
        get_script_run_ctx().script_requests.request_stop()
        return read_model(*args)

    paths = [tmp_path / "first.npz", tmp_path / "second.npz"]
    for path in paths:
        mk.save_model(mk.load_model("k2"), path)
    monkeypatch.setattr(uploading, "read_model", read_while_replaced)
    one = Session("/models?tab=upload").upload(*paths).go_to("models")
    assert one.query["model"].startswith("second.npz")
    assert "first.npz" in one.control("sidebar-model").options
