import os
import signal
import subprocess
import sys
import time

import pytest
from hypothesis import HealthCheck, settings

from jurat.embedded.broker import find_broker
from tests.support.scripted import ScriptedModel
from tests.support.site import SHARED, Site, free_port

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def bootstrap(tmp_path_factory):
    """A real broker: the one in TEST_KAFKA_BOOTSTRAP, else an embedded one for this run."""
    if given := os.environ.get("TEST_KAFKA_BOOTSTRAP"):
        yield given
        return
    folder = tmp_path_factory.mktemp("kafka")
    command = [sys.executable, "-P", "-m", "jurat", "broker", "--port", str(free_port()), "--dir", str(folder)]
    with subprocess.Popen(command, cwd=folder) as broker:
        while not (address := find_broker(folder)):
            assert broker.poll() is None, "the embedded broker did not start"
            time.sleep(0.1)
        yield address
        broker.send_signal(signal.SIGTERM)


@pytest.fixture
async def model():
    async with ScriptedModel().serving() as server:
        yield server


@pytest.fixture
async def site(tmp_path, bootstrap, model):
    """Jurat on the real broker and the scripted model."""
    async with Site(tmp_path, bootstrap, model.url) as site:
        yield site


@pytest.fixture
async def offline(tmp_path, model):
    """Jurat on the scripted model, with no broker."""
    async with Site(tmp_path, None, model.url) as site:
        yield site


@pytest.fixture(scope="session")
def shared_data():
    if not (SHARED / "data").is_dir():
        pytest.skip("the public data sets are not at ../shared/data")
    return SHARED / "data"
