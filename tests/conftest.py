import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["STREAMKIT_OFFLINE"] = "1"
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets. If none is named, a test is skipped."""
    folder = os.environ.get("STREAMKIT_DATA")
    if not folder:
        pytest.skip("needs the data sets in STREAMKIT_DATA")
    return Path(folder).resolve(strict=True)
