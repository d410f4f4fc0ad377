"""Fetches Kafka's jars with Maven and runs one broker in KRaft mode."""

import hashlib
import shutil
import socket
import subprocess
import time
import uuid
from base64 import urlsafe_b64encode
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

POM = Path(__file__).with_name("pom.xml")
USER, PASSWORD = "lab", "written-for-tests"
START_SECONDS = 120


def missing_programs() -> list[str]:
    return [name for name in ("java", "mvn", "openssl") if not shutil.which(name)]


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        servers = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in servers]


def _run(*command: object) -> None:
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{done.stdout}{done.stderr}")


def fetch_jars() -> Path:
    folder = user_cache_path("mhl") / f"kafka-{hashlib.sha256(POM.read_bytes()).hexdigest()[:12]}"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        if not (folder / "complete").exists():
            _run("mvn", "-q", "-B", "-f", POM, "dependency:copy-dependencies", f"-DoutputDirectory={folder}")
            (folder / "complete").touch()
    return folder


class Broker:
    """Listens in plain text at `address` and, if `secure`, also with TLS.

    `secure_address` has SASL over TLS, and `tls_address` TLS alone. Both ask for a client certificate.
    `certificate` and `key` serve for both sides.
    """

    def __init__(
        self,
        folder: Path,
        *,
        port: int | None = None,
        secure: bool = False,
        overrides: Mapping[str, str] = {},
    ) -> None:
        plain, self._controller_port, secure_port, tls_port = free_ports(4)
        self.folder, self.port = folder, port or plain
        self.address, self.secure_address = f"127.0.0.1:{self.port}", f"127.0.0.1:{secure_port}"
        self.tls_address = f"127.0.0.1:{tls_port}"
        self.certificate, self.key = folder / "certificate.pem", folder / "key.pem"
        self._properties = folder / "server.properties"
        self._java = [
            *("java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"),
            *("-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", str(fetch_jars() / "*")),
        ]
        folder.mkdir(parents=True, exist_ok=True)
        properties = self._plain_properties()
        if secure:
            properties |= self._secure_properties(properties["listeners"])
        properties |= overrides
        self._properties.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))
        cluster_id = urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        scram = f"SCRAM-SHA-512=[name={USER},password={PASSWORD}]"
        _run(
            *(*self._java, "kafka.tools.StorageTool", "format", f"--cluster-id={cluster_id}"),
            *("--config", self._properties, "--add-scram", scram),
        )

    def _plain_properties(self) -> dict[str, object]:
        controller = f"127.0.0.1:{self._controller_port}"
        return {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{controller}",
            "listeners": f"PLAINTEXT://{self.address},CONTROLLER://{controller}",
            "controller.listener.names": "CONTROLLER",
            "inter.broker.listener.name": "PLAINTEXT",
            "log.dirs": (self.folder / "data").as_posix(),
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            # A broker that was killed may register again only once its old session has run out.
            "broker.session.timeout.ms": 4000,
            "broker.heartbeat.interval.ms": 500,
        }

    def _secure_properties(self, listeners: object) -> dict[str, object]:
        _run(
            *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test-broker"),
            *("-addext", "subjectAltName=IP:127.0.0.1", "-keyout", self.key, "-out", self.certificate),
        )
        keystore = self.folder / "keystore.pem"
        keystore.write_text(self.key.read_text() + self.certificate.read_text())
        security = "org.apache.kafka.common.security"
        return {
            "listeners": f"{listeners},SASL_SSL://{self.secure_address},SSL://{self.tls_address}",
            "listener.security.protocol.map": (
                "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL,SSL:SSL"
            ),
            "ssl.client.auth": "required",
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": keystore.as_posix(),
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.certificate.as_posix(),
            "listener.name.sasl_ssl.ssl.client.auth": "required",
            "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
            "listener.name.sasl_ssl.plain.sasl.jaas.config": (
                f'{security}.plain.PlainLoginModule required user_{USER}="{PASSWORD}";'
            ),
            "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": (
                f"{security}.scram.ScramLoginModule required;"
            ),
        }

    def start(self) -> None:
        log = self.folder / "broker.log"
        with log.open("w") as output:
            self.process = subprocess.Popen(
                [*self._java, "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",
                 "kafka.Kafka", str(self._properties)],
                stdout=output,
                stderr=output,
            )  # fmt: skip
        deadline = time.monotonic() + START_SECONDS
        while "Kafka Server started" not in log.read_text():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"Kafka did not start:\n{log.read_text()[-3000:]}")
            time.sleep(0.1)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def __enter__(self) -> "Broker":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
