"""A visit to the dashboard without a browser, which takes a tenth of the time."""

import json
import re
from urllib.parse import parse_qsl, urlsplit

from streamlit.testing.v1 import AppTest

from tests.harness import ROOT

_WORDS = {"title", "subheader", "markdown", "caption", "text", "info", "warning", "error"}
_MARKUP = re.compile(r"\\(.)|\*\*|\u2060")


def _as_shown(markdown):
    return _MARKUP.sub(r"\1", markdown)


class Session:
    def __init__(self, link):
        self.app = AppTest.from_string("import dashboard; dashboard.main()", default_timeout=120)
        parts = urlsplit(link)
        self.app.query_params = dict(parse_qsl(parts.query))
        self.go_to(parts.path.strip("/") or "overview")

    def _run(self, changed):
        """Rerun the page from the app, or from the widget, that has been changed."""
        changed.run()
        assert not self.app.exception
        return self

    @property
    def heading(self):
        return _as_shown(self.app.main.title[0].value)

    @property
    def text(self):
        return "\n".join(_as_shown(part.value) for part in self.app.main if part.type in _WORDS)

    @property
    def query(self):
        (address,) = (data for data in self._sent() if "answers" in data)
        return dict(parse_qsl(address["query"]))

    @property
    def sidebar(self):
        """The settings that it has a control for."""
        keys = (getattr(part, "key", None) or "" for part in self.app.sidebar)
        return {key.strip().removeprefix("sidebar-") for key in keys if key.startswith("sidebar-")}

    @property
    def numbers(self):
        return [metric.value for metric in self.app.metric]

    @property
    def errors(self):
        return [_as_shown(error.value) for error in self.app.error]

    def _sent(self):
        """The data for each of the browser's scripts."""
        return [json.loads(part.proto.json or "{}") for part in self.app.get("bidi_component")]

    def figure(self, name):
        *_, newest = (data for data in self._sent() if data.get("name") == name)
        return json.loads(newest["figure"])

    def control(self, name):
        (widget,) = (
            part for part in self.app if (getattr(part, "key", None) or "").strip() == name
        )
        return widget

    def go_to(self, page):
        return self._run(self.app.switch_page(ROOT / "pages" / f"{page}.py"))

    def press(self, label):
        (button,) = (button for button in self.app.button if button.label == label)
        return self._run(button.click())

    def set(self, key, value):
        return self._run(self.control(key).set_value(value))

    def unfold(self, key):
        self.app.session_state[key] = True
        return self._run(self.app)

    def upload(self, *paths):
        files = [(path.name, path.read_bytes(), "application/octet-stream") for path in paths]
        return self._run(self.app.file_uploader[0].set_value(files))
