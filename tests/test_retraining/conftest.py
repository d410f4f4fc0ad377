import logging

import pytest

from mhl.settings import load
from tests.test_detector.conftest import make_toy_model
from tests.test_retraining.helpers import run


@pytest.fixture(scope="session")
def toy_model(tmp_path_factory):
    return make_toy_model("windows", tmp_path_factory.mktemp("toy"))


@pytest.fixture
def settings(toy_model, engine, database_url, tmp_path, monkeypatch):
    """A store of its own, with the toy model live."""
    monkeypatch.setenv("MHL_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("MHL_DATABASE_URL", database_url)
    monkeypatch.setattr(logging.getLogger(), "handlers", [])  # Commands put their own there.
    run("models", "promote", toy_model.path)
    return load()
