"""docker-compose.yml without a Docker engine: Compose reads it, and its commands run as plain processes."""

import json
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import requests

from store.embedded import SERVER_SETTINGS
from tests.fake_ptt import FakePtt
from tests.kafka.broker import POM, Broker, free_ports
from tests.test_cluster.posts import DISTRESS
from tests.test_cluster.rig import Rig

ROOT = Path(__file__).resolve().parents[2]
PROCESSES = ("crawl", "segment", "detect", "workbench")


@pytest.fixture(scope="module")
def compose():
    """Compose's command, as a program of its own or as Docker's plug-in."""
    for command in (["docker-compose"], ["docker", "compose"]):
        if (
            shutil.which(command[0])
            and not subprocess.run([*command, "version"], capture_output=True).returncode
        ):
            return command
    pytest.skip("Docker Compose is not installed")


def configure(compose, folder, profile="gpu", **variables):
    """What Compose makes of the file, for a user who copied .env.example and added these lines."""
    shutil.copy(ROOT / "docker-compose.yml", folder)
    lines = "".join(f"{name}='{value}'\n" for name, value in variables.items())
    (folder / ".env").write_text((ROOT / ".env.example").read_text() + lines)
    command = [*compose, "--profile", profile, "config", "--format", "json"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def services(compose, folder, profile="gpu", **variables):
    done = configure(compose, folder, profile, **variables)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["services"]


def test_there_is_no_default_password(compose, tmp_path):
    done = configure(compose, tmp_path)
    assert done.returncode
    assert "set a password" in done.stderr


def test_every_service_is_private_checked_and_restarted(compose, tmp_path):
    found = services(compose, tmp_path, POSTGRES_PASSWORD="p@ss/word")
    assert set(found) == {"kafka", "postgres", "migrate", *PROCESSES, "detect-gpu"}
    for name, service in found.items():
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", []))
        assert [volume["type"] for volume in service["volumes"]] == ["volume"]
        if name != "migrate":
            assert service["restart"] == "unless-stopped"
            assert service["healthcheck"]["test"]
    assert found["crawl"]["volumes"][0]["target"] == found["crawl"]["environment"]["MHL_HOME"]
    assert found["detect-gpu"]["profiles"] == ["gpu"]
    assert f"<version>{found['kafka']['image'].partition(':')[2]}</version>" in POM.read_text()
    flags = dict(word.split("=") for word in found["postgres"]["command"] if "=" in word)
    assert flags.items() <= SERVER_SETTINGS.items()
    assert "log_min_error_statement" in flags


def test_retraining_is_behind_a_profile_and_shares_the_workers_home(compose, tmp_path):
    found = services(compose, tmp_path, "retrain", POSTGRES_PASSWORD="secret")
    assert found["retrain"]["command"] == ["retrain", "--every", "7d"]
    assert found["retrain"]["build"]["args"] == {"EXTRAS": "train"}
    assert found["retrain"]["volumes"] == found["segment"]["volumes"] == found["detect"]["volumes"]


def test_the_image_has_every_package_and_does_not_run_as_root():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    allowed = set(re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE))
    packages = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    assert allowed == {
        *packages,
        "pyproject.toml",
        "constraints.txt",
        "LICENSE",
        project["project"]["readme"],
    }
    assert re.findall(r"^USER (.+)", (ROOT / "Dockerfile").read_text(), re.MULTILINE) == ["mhl"]


@pytest.mark.kafka
@pytest.mark.usefixtures("kafka_programs")
def test_the_files_own_commands_and_variables_make_a_monitor(
    compose, tmp_path, postgres_server, database_url
):
    site = FakePtt()
    site.add_posts("Soft_Job", 3, body=DISTRESS)
    broker_port, controller_port, *own_ports = free_ports(2 + len(PROCESSES))
    owner = postgres_server.url
    # All that is changed is what containers would give: names on their network, and mounted folders.
    places = {
        "kafka:9092": f"127.0.0.1:{broker_port}",
        "kafka:9093": f"127.0.0.1:{controller_port}",
        "/var/lib/kafka/data": str(tmp_path / "kafka-volume"),
        "/data": str(tmp_path / "home-volume"),
        "postgres:5432/mhl": database_url.partition("@")[2],
        "0.0.0.0": "127.0.0.1",
    }

    def here(text, port=0):
        moves = places | dict.fromkeys(("9100", "8765"), str(port))
        pattern = "|".join(rf"(?<!\d){re.escape(place)}(?!\d)" for place in moves)
        return re.sub(pattern, lambda match: moves[match[0]], text)

    with site.serve() as url:
        variables = {"CRAWL_ARGUMENTS": "Soft_Job --since 2020-01-01", "MHL_REQUEST_INTERVAL": 0}
        found = services(compose, tmp_path, POSTGRES_PASSWORD=owner.password, MHL_PTT_URL=url, **variables)
        properties = {
            name.removeprefix("KAFKA_").lower().replace("_", "."): here(value)
            for name, value in found["kafka"]["environment"].items()
        }
        with (
            Broker(tmp_path / "kafka", overrides=properties),
            Rig("127.0.0.1", database_url, tmp_path) as rig,
        ):
            rig.environment = {
                name: value for name, value in rig.environment.items() if not name.startswith("MHL_")
            }

            def environment(service, port=0):
                return {name: here(value, port) for name, value in found[service]["environment"].items()}

            assert environment("crawl")["MHL_PTT_URL"] == url
            rig.run(*found["migrate"]["command"], **environment("migrate"))
            checks = []
            for service, port in zip(PROCESSES, own_ports, strict=True):
                rig.start(*found[service]["command"], **environment(service, port))
                _, program, *arguments = found[service]["healthcheck"]["test"]
                assert program == "python"
                checks.append([sys.executable, *(here(word, port) for word in arguments)])
            rig.wait_until(lambda: rig.count() == 3)
            rig.wait_until(
                lambda: not any(subprocess.run(check, capture_output=True).returncode for check in checks)
            )
            assert "Soft_Job,3" in rig.run(
                "sql",
                "SELECT board, count(*) FROM flagged_posts GROUP BY 1",
                "--csv",
                **environment("migrate"),
            )
            with requests.Session() as stranger:
                stranger.trust_env = False
                assert stranger.get(f"http://127.0.0.1:{own_ports[-1]}/posts").url.endswith("/sign-in")
    assert (tmp_path / "home-volume" / "pseudonym.key").exists()
    assert subprocess.run(checks[0], capture_output=True).returncode == 1
