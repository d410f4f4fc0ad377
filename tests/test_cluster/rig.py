"""A cluster of real processes on one machine, which tests and the benchmark drive as an operator would."""

import os
import re
import secrets
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

import psycopg
import requests
from kafka.admin import ConfigResource, ConfigResourceType
from prometheus_client.parser import text_string_to_metric_families

from corpus.posts import Post
from stream.cluster import dead_letters, topics
from stream.cluster.connection import Cluster, parse_servers
from stream.cluster.messages import DeadLetter, Record, post_record
from stream.cluster.process import Process
from stream.cluster.publisher import Publisher

PATIENCE_SECONDS = 120
Found = TypeVar("Found")


@dataclass
class Command:
    """A running `mhl` command, with both its outputs in one file."""

    process: subprocess.Popen[bytes]
    log_file: Path

    @property
    def log(self) -> str:
        return self.log_file.read_text()

    def get(self, path: str) -> requests.Response:
        with requests.Session() as session:
            session.trust_env = False
            return session.get(re.findall(r"(http://\S+)/metrics", self.log)[-1] + path, timeout=30)

    def metric(self, name: str, **labels: str) -> float:
        """The sum of the samples that have these labels."""
        return sum(
            sample.value
            for family in text_string_to_metric_families(self.get("/metrics").text)
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        )

    def end(self, number: int = signal.SIGTERM) -> int:
        self.process.send_signal(number)
        return self.process.wait(PATIENCE_SECONDS)


class Rig:
    """Topics of its own on a broker, a database, and the commands that were started on them."""

    def __init__(self, kafka: str, database_url: str, folder: Path) -> None:
        self.cluster = Cluster(parse_servers(kafka), None, None, f"t{secrets.token_hex(4)}", 4, 1, 72)
        self.database_url = database_url
        self.folder = folder
        self.working_folder = folder / "work"
        self.working_folder.mkdir(parents=True)
        self.program = [sys.executable, "-m", "mhl"]
        self.commands: list[Command] = []
        self.environment = {
            name: value for name, value in os.environ.items() if not name.startswith("MHL_")
        } | {
            "MHL_HOME": str(folder / "home"),
            "MHL_DATABASE_URL": database_url,
            "MHL_KAFKA": kafka,
            "MHL_KAFKA_PREFIX": self.cluster.prefix,
            "MHL_KAFKA_PARTITIONS": str(self.cluster.partitions),
            # Never the real site, even if a test forgets to serve its own.
            "MHL_PTT_URL": "http://127.0.0.1:0",
            "MHL_REQUEST_INTERVAL": "0",
            "MHL_POLL_INTERVAL": "0.3",
            "MHL_DEVICE": "cpu",
            "MHL_THREADS": "1",
        }
        self._process = Process(self.cluster, threading.Event())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for command in self.commands:
            command.end(signal.SIGKILL)

    def start(self, *arguments: str, **variables: str) -> Command:
        log_file = self.folder / f"{len(self.commands)}-{arguments[0]}.log"
        with log_file.open("wb") as log:
            process = subprocess.Popen(
                [*self.program, *arguments],
                env=self.environment | variables,
                cwd=self.working_folder,
                stdout=log,
                stderr=log,
            )
        self.commands.append(Command(process, log_file))
        return self.commands[-1]

    def run(self, *arguments: str, status: int = 0, **variables: str) -> str:
        command = self.start(*arguments, **variables)
        assert command.process.wait(PATIENCE_SECONDS) == status, command.log
        return command.log

    def logs(self) -> str:
        return "\n".join(f"== {command.log_file.name}\n{command.log}" for command in self.commands)

    def wait_until(self, condition: Callable[[], Found], seconds: float = PATIENCE_SECONDS) -> Found:
        deadline = time.monotonic() + seconds
        while not (found := condition()):
            assert time.monotonic() < deadline, f"Waited in vain.\n{self.logs()}"
            time.sleep(0.1)
        return found

    def wait_for_log(self, text: str, *commands: Command) -> None:
        self.wait_until(lambda: all(text in command.log for command in commands))

    def query(self, statement: str) -> list[tuple[Any, ...]]:
        with psycopg.connect(self.database_url) as connection:
            return connection.execute(statement.encode()).fetchall()

    def stored(self) -> list[str]:
        return [row[0] for row in self.query("SELECT article_id FROM mhl_store.posts ORDER BY 1")]

    def count(self) -> int:
        return int(self.query("SELECT count(*) FROM mhl_store.posts")[0][0])

    def backlogs(self) -> list[topics.Backlog]:
        self._process.read_backlogs()
        return self._process.backlogs

    def is_drained(self) -> bool:
        # Upstream first, so that a message on its way between the two is not missed.
        return not any(
            topics.waiting_in(topic, self.backlogs())
            for topic in (self.cluster.posts, self.cluster.candidates)
        )

    def publisher(self) -> Publisher:
        self.backlogs()
        return Publisher(self._process)

    def send(self, *records: Record) -> None:
        with self.publisher() as publisher:
            publisher.publish(records)

    def publish(self, posts: Iterable[Post]) -> None:
        self.send(*(post_record(self.cluster.posts, post) for post in posts))

    def dead_letters(self) -> list[DeadLetter]:
        return [letter for _, letter in dead_letters.waiting(self.cluster, self.backlogs())]

    def limit_size(self, topic: str, size: int) -> None:
        """Have the broker itself refuse larger messages."""
        self.backlogs()
        resource = ConfigResource(ConfigResourceType.TOPIC, topic, {"max.message.bytes": str(size)})
        with topics.open_admin(self.cluster) as admin:
            admin.alter_configs([resource])
        self.wait_until(lambda: self.topic_settings(topic)["max.message.bytes"] == str(size))

    def topic_settings(self, topic: str) -> dict[str, str]:
        with topics.open_admin(self.cluster) as admin:
            found = admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, topic)])
        return {name: setting["value"] for name, setting in found["topic"][topic].items()}
