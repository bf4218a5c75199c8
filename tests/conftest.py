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
# The network takes a tenth of a second an image, so a test has it only if it asks for `default_features`.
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


@pytest.fixture(scope="module")
def default_features(networks):
    """For the rest of the module, images are described as they are for a user who sets nothing."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("LAMELLA_PRETRAINED")
        yield


@pytest.fixture(scope="session")
def real_data() -> Path:
    if not DATA.is_dir():
        pytest.skip("the real data sets are absent")
    return DATA
