"""Tests of what a page says. Those of what a browser does with it are in tests/ui."""

import sys

import pytest


@pytest.fixture(autouse=True)
def main_module_restored(monkeypatch):
    """AppTest leaves its script as __main__, which any process spawned later would run."""
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
