"""Fixtures for every test: settings that touch nothing of the user's, and databases on a real PostgreSQL."""

import itertools
import os
import socket

import pytest

from store.connection import connect_directly
from store.database import open_database
from store.embedded import EmbeddedServer

_database_numbers = itertools.count(1)


@pytest.fixture(scope="session")
def closed_port():
    """A loopback port that is ours, and on which nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


@pytest.fixture(scope="session", autouse=True)
def _no_user_settings(tmp_path_factory, closed_port):
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("MHL_") and not name.startswith("MHL_TEST_"):
                patch.delenv(name)
        patch.setenv("MHL_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("MHL_PTT_URL", f"http://127.0.0.1:{closed_port}")
        patch.setenv("MHL_WORKBENCH_PORT", "0")
        yield


@pytest.fixture(scope="session")
def postgres_server(tmp_path_factory):
    """One server for the whole run. A test that calls its `stop()` must call `start()` again."""
    with EmbeddedServer(tmp_path_factory.mktemp("server")) as server:
        yield server


@pytest.fixture
def new_database(postgres_server):
    """Makes an empty database, and gives its URL in the form that MHL_DATABASE_URL takes."""
    names = []

    def create(options=""):
        names.append(f"test_{next(_database_numbers)}")
        with connect_directly(postgres_server.url) as connection:
            connection.execute(f"CREATE DATABASE {names[-1]} {options}")
        url = postgres_server.url.set(drivername="postgresql", database=names[-1])
        return url.render_as_string(hide_password=False)

    yield create
    with connect_directly(postgres_server.url) as connection:
        for name in names:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def database_url(new_database):
    return new_database()


@pytest.fixture
def engine(database_url, tmp_path):
    """The owner's engine for `database_url`, migrated."""
    with open_database(database_url, tmp_path) as opened:
        yield opened
