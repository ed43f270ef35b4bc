import json
import os
import re
import subprocess
import sys
import tomllib
import zipfile

import psutil
import pytest

from tests import harness
from tests.harness import ROOT
from tests.visitor import Visitor


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The wheel, installed outside the checkout: (its file, its command, their environment)."""
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder],
        cwd=ROOT,
        check=True,
    )
    wheel, site = next(folder.glob("*.whl")), folder / "site"
    install = ["install", "--quiet", "--no-deps", "--no-index", "--target", site, wheel]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    return wheel, str(site / "bin" / "maxk"), {"PYTHONPATH": str(site)}


@pytest.mark.slow
def test_the_wheel_installs_one_package_and_a_working_command(installed, tmp_path):
    wheel, maxk, env = installed
    tops = {name.split("/")[0] for name in zipfile.ZipFile(wheel).namelist()}
    assert {top for top in tops if not top.endswith(".dist-info")} == {"maxk_core"}
    printed = subprocess.check_output(
        [maxk, "estimate", "k2", "--json"], cwd=tmp_path, env={**os.environ, **env}
    )
    assert json.loads(printed)["truth"] > 0.999


def test_the_wheel_serves_any_first_link_on_loopback_from_any_folder(installed, tmp_path, browser):
    _, maxk, env = installed
    with harness.serve([maxk], cwd=tmp_path, env=env) as server, browser.new_context() as context:
        sockets = psutil.Process(server.pid).net_connections()
        assert {s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
        one = Visitor(context.new_page(), server.url).open("/tour?step=2")
        assert "The model is a few tables" in one.text
        # Left to itself, Streamlit would run a first link's page alone, with no sidebar.
        assert "Model" in one.sidebar.inner_text()
        assert one.outside_requests == []


def test_what_plotly_needs_in_a_notebook_is_required():
    """It shows no figure there without nbformat, which neither it nor ipykernel brings."""
    assert re.search(r"(?m)^nbformat\b", (ROOT / "requirements.txt").read_text())


def test_requirements_and_the_wheel_name_the_same_libraries():
    listed = (ROOT / "requirements.txt").read_text().split()
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert [re.sub(r"(?<=^torch).*", "", line) for line in listed] == [
        re.sub(r"(?<=^torch).*", "", line) for line in declared
    ]
