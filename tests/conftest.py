import os
from pathlib import Path

import pytest
from threadpoolctl import threadpool_limits

ROOT = Path(__file__).resolve().parent.parent

threadpool_limits(1)  # the test workers already fill the cores


@pytest.fixture(scope="session")
def reference():
    """Gabriel Wu's checkpoints and the values expected of them, which we may not redistribute."""
    folder = Path(os.environ.get("MAXK_REFERENCE_DIR", ROOT.parent / "shared" / "reference"))
    if not (folder / "expected.csv").is_file():
        pytest.skip("no reference data: set MAXK_REFERENCE_DIR to the folder that holds it")
    return folder
