"""Reading a page back, with and without a browser."""

import base64
import gzip
import json
import re
from contextlib import contextmanager

import maxk_core as mk
from maxk_core.cli import main
from tests.helpers import random_model

PHONE = {"width": 390, "height": 844}


def views_of(page):
    packed = re.search(rb'<script id="views"[^>]*>([^<]*)<', page)[1]
    return json.loads(gzip.decompress(base64.b64decode(packed)))


@contextmanager
def from_disk(browser, path, **options):
    """The page, which must raise no error and ask for nothing but files."""
    faults = []

    def check_request(request):
        if not request.url.startswith(("file:", "data:")):
            faults.append(request)

    with browser.new_context(**{"viewport": PHONE, "offline": True, **options}) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", check_request)
        page.goto(path.as_uri())
        yield page
    assert faults == []


def drawn(page):
    """The chart's traces, once it is at rest."""
    page.locator('#chart[aria-busy="false"] .cartesianlayer').wait_for(state="attached")
    return page.locator(".js-plotly-plot").evaluate("plot => plot.data")


def overflows(page):
    return page.locator("html").evaluate("root => root.scrollWidth > root.clientWidth")


def tiny_site(home, model_name="tiny.npz"):
    """The folder of a tiny model's site, which is written under `home`."""
    model, folder = home / model_name, home / "site"
    mk.save_model(random_model(n=4, k=2), model)
    assert main(["site", "-o", str(folder), "--model", str(model), "--samples", "200"]) == 0
    return folder
