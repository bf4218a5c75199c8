import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from benchmarks import DATA
from lamella_ingest.images import weights

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=30, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# The model-free features are quicker, and need no download. Tests of the network ask for it.
os.environ["LAMELLA_PRETRAINED"] = "0"
# A background job starts with Ctrl-C ignored, and the processes that the tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def networks() -> None:
    try:
        for each in (weights.RESNET_18, weights.RESNET_50):
            weights.fetch(each)
    except weights.ModelError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def real_data() -> Path:
    if not DATA.is_dir():
        pytest.skip("the real data sets are absent")
    return DATA
