import os

import pytest

from tests.kafka.broker import Broker, missing_programs
from tests.test_cluster.rig import Rig


@pytest.fixture(scope="session")
def kafka_programs():
    if missing := missing_programs():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"Kafka needs {' and '.join(missing)}")


@pytest.fixture(scope="session")
def broker(kafka_programs, tmp_path_factory):
    """One broker for the whole run. A test that calls its `kill()` must call `start()` again."""
    with Broker(tmp_path_factory.mktemp("kafka"), secure=True) as started:
        yield started


@pytest.fixture
def rig(broker, database_url, engine, tmp_path):
    with Rig(broker.address, database_url, tmp_path) as made:
        yield made
