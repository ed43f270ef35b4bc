"""Widgets that show a value and report picks, without taking a stale value for a pick.

With every request, the browser reports the value of every widget that it has. Until a reply has
reached it, some of those are out of date. So the server never changes a widget's value. It draws a
new widget in its place, and remembers what each of the old ones held. A value that differs from
that can only be the visitor's pick, whichever replies had arrived. replaced.js hands the focus,
and any drag or typing, to the new widget.
"""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

_MOST_REPLACED = 16  # of one control's widgets, that the browser may still have


@dataclass
class _Widget:
    key: str
    holds: Any
    offers: object  # its options' labels, or its range
    on_pick: Callable[[Any], None]


def _drawn() -> dict[str, deque[_Widget]]:
    """For each control, its widgets with the newest last."""
    return st.session_state.setdefault("widgets", {})


def _picked() -> Iterator[tuple[_Widget, Any]]:
    for widgets in list(_drawn().values()):
        for widget in list(widgets):
            value = st.session_state.get(widget.key, widget.holds)
            if value != widget.holds:
                yield widget, value


def apply_picks() -> None:
    """A run may be stopped at any time, so a pick counts as seen only once it has been applied."""
    for widget, value in _picked():
        widget.on_pick(value)
        widget.holds = value


def discard_picks(*, are_outdated: bool) -> None:
    """For a link. Unless it is of the view on show, the browser's widgets `are_outdated`."""
    st.session_state["widgets-are-outdated"] = are_outdated
    for widget, value in _picked():
        widget.holds = value


def draw(
    kind: Callable[..., Any],
    control: str,
    label: str,
    value: Any,
    on_pick: Callable[[Any], None],
    **options: Any,
) -> None:
    """Draw a widget of this `kind`, such as `st.slider`. `control` names its place on the page."""
    labels = list(map(options.get("format_func", str), options.get("options", ())))
    offers = labels, options.get("min_value"), options.get("max_value")
    widgets = _drawn().setdefault(control, deque(maxlen=_MOST_REPLACED))
    if widgets and kind == st.multiselect and set(widgets[-1].holds) == set(value):
        value = widgets[-1].holds  # in the order of picking: a new widget would close its list
    if not widgets:
        widgets.append(_Widget(_key_in_browser(control), value, offers, on_pick))
    elif (widgets[-1].holds, widgets[-1].offers) != (value, offers):
        # Streamlit trims a key to make its CSS class, so the class stays the control's name.
        widgets.append(_Widget(widgets[-1].key + " ", value, offers, on_pick))
    widget = widgets[-1]
    widget.on_pick = on_pick
    held = kind(label, key=widget.key, **_starting_at(kind, value, options), **options)
    if held != value:  # a pick that was made before this session first drew the widget
        st.rerun()


def on_every_page() -> AbstractContextManager[None]:
    """Streamlit forgets a page's widgets as it leaves, and with them a pick that is on its way."""
    context = get_script_run_ctx()
    assert context
    return context.run_with_active_hash(context.pages_manager.main_script_hash)


def _starting_at(kind: Callable[..., Any], value: Any, options: dict[str, Any]) -> dict[str, Any]:
    if "options" not in options:
        return {"value": value}
    if kind == st.selectbox:
        return {"index": list(options["options"]).index(value)}
    return {"default": value}


def _key_in_browser(control: str) -> str:
    """After a restart of the server, the browser still has the widgets of the session before."""
    context = get_script_run_ctx()
    reported = context.session_state.get_widget_states() if context else []
    keys = [state.id.split("-", 2)[-1] for state in reported]  # an id is $$ID-hash-key
    key = max((key for key in keys if key.rstrip() == control), default=None)
    if key is None:
        return control
    return key + " " if st.session_state["widgets-are-outdated"] else key
