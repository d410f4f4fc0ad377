"""Creates the topics, and reads how far their consumers have got."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

from kafka import KafkaAdminClient, OffsetAndMetadata, OffsetSpec, TopicPartition
from kafka.errors import (
    AuthorizationError,
    CoordinatorLoadInProgressError,
    CoordinatorNotAvailableError,
    InvalidConfigurationError,
    InvalidPartitionsError,
    InvalidReplicationFactorError,
    InvalidTopicError,
    KafkaError,
    NotCoordinatorError,
    PolicyViolationError,
    TopicAlreadyExistsError,
)
from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_fixed

from corpus.errors import MhlError
from stream.cluster.connection import CONNECT_SECONDS, Cluster
from stream.cluster.diagnosis import check_connection
from stream.cluster.messages import MAX_MESSAGE_BYTES

HOUR_MS = 3_600_000
DEAD_LETTER_EXTRA_BYTES = 2**16
_NO_COORDINATOR = (CoordinatorLoadInProgressError, CoordinatorNotAvailableError, NotCoordinatorError)
_REFUSALS = (InvalidConfigurationError, InvalidPartitionsError, InvalidTopicError, PolicyViolationError)


@dataclass(frozen=True, slots=True)
class Backlog:
    """One partition's offsets: its first message that is still kept, its group's next, and its end."""

    partition: TopicPartition
    first: int
    committed: int
    end: int

    @property
    def next(self) -> int:
        return max(self.first, self.committed)

    @property
    def waiting(self) -> int:
        return max(0, self.end - self.next)

    @property
    def expired(self) -> int:
        """Messages that Kafka deleted before the group had read them."""
        return self.next - self.committed


def waiting_in(topic: str, backlogs: list[Backlog]) -> int:
    return sum(each.waiting for each in backlogs if each.partition.topic == topic)


@contextmanager
def explained(cluster: Cluster) -> Iterator[None]:
    """For commands that do not wait: turn Kafka's absence into one line."""
    try:
        with authorised(cluster):
            yield
    except KafkaError as error:
        raise MhlError(
            f"Kafka at {cluster.address} does not answer ({type(error).__name__}). "
            "Start it, or correct MHL_KAFKA."
        ) from error


@contextmanager
def authorised(cluster: Cluster) -> Iterator[None]:
    """Waiting does not mend a missing right."""
    try:
        yield
    except AuthorizationError as error:
        raise MhlError(
            f"Kafka denied access ({type(error).__name__}). Give this user the rights to create, read and "
            f"write the topics and groups whose names begin with `{cluster.prefix}.`."
        ) from error


@contextmanager
def open_admin(cluster: Cluster) -> Iterator[KafkaAdminClient]:
    check_connection(cluster)
    options = cluster.client_options() | {"request_timeout_ms": 2 * CONNECT_SECONDS * 1000}
    with authorised(cluster), closing(KafkaAdminClient(**options)) as admin:
        yield admin


def create_missing(cluster: Cluster) -> None:
    """Create the topics that are missing. Those that exist stay as their administrator set them."""
    with open_admin(cluster) as admin:
        existing = admin.list_topics()
        for topic in cluster.groups:
            if topic not in existing:
                _create(admin, cluster, topic)
        admin.wait_for_topics(cluster.groups)


def _create(admin: KafkaAdminClient, cluster: Cluster, topic: str) -> None:
    retention_ms = max(1, round(cluster.retention_hours * HOUR_MS))
    is_dead = topic == cluster.dead
    configs = {
        "retention.ms": retention_ms,
        # Kafka deletes whole segments, and by default a segment takes a week's messages.
        "segment.ms": min(retention_ms, HOUR_MS),
        "max.message.bytes": MAX_MESSAGE_BYTES + (DEAD_LETTER_EXTRA_BYTES if is_dead else 0),
        "min.insync.replicas": 2 if cluster.replicas > 2 else 1,
    }
    if cluster.replicas == 1:
        # Kafka leaves durability to its replicas. Without any, a power cut would take acknowledged posts.
        configs["flush.messages"] = 1
    layout = {
        "num_partitions": 1 if is_dead else cluster.partitions,
        "replication_factor": cluster.replicas,
        "configs": {name: str(value) for name, value in configs.items()},
    }
    try:
        admin.create_topics({topic: layout})
    except TopicAlreadyExistsError:
        pass  # Another process started at the same moment.
    except InvalidReplicationFactorError as error:
        if cluster.replicas == 1:
            raise  # The one broker is still starting.
        raise MhlError(
            f"Kafka has too few brokers for {cluster.replicas} copies of {topic}. "
            "Start the others, or lower MHL_KAFKA_REPLICAS."
        ) from error
    except _REFUSALS as error:
        raise MhlError(
            f"Kafka refused to create {topic} ({type(error).__name__}). "
            "Check MHL_KAFKA_PREFIX and MHL_KAFKA_PARTITIONS, or have its administrator create the topic."
        ) from error


def read_backlogs(cluster: Cluster) -> list[Backlog]:
    """The backlog of every partition of those of the topics that exist."""
    with open_admin(cluster) as admin:
        names = [topic for topic in admin.list_topics() if topic in cluster.groups]
        if not names:
            return []
        partitions = sorted(
            TopicPartition(topic["name"], partition["partition_index"])
            for topic in admin.describe_topics(names)
            for partition in topic["partitions"]
        )
        # Offsets only grow, so reading them in this order can never show a loss that did not happen.
        first = admin.list_partition_offsets(dict.fromkeys(partitions, OffsetSpec.EARLIEST))
        groups = _read_groups(admin, [cluster.groups[name] for name in names])
        end = admin.list_partition_offsets(dict.fromkeys(partitions, OffsetSpec.LATEST))
    backlogs = []
    for partition in partitions:
        committed = groups[cluster.groups[partition.topic]].get(partition)
        offset = max(committed.offset, 0) if committed else 0
        backlogs.append(Backlog(partition, first[partition].offset, offset, end[partition].offset))
    return backlogs


# A new broker sets its coordinator up only when it is first asked for.
@retry(
    retry=retry_if_exception_type(_NO_COORDINATOR),
    wait=wait_fixed(0.2),
    stop=stop_after_delay(CONNECT_SECONDS),
    reraise=True,
)
def _read_groups(
    admin: KafkaAdminClient, groups: list[str]
) -> dict[str, dict[TopicPartition, OffsetAndMetadata]]:
    return dict(admin.list_group_offsets(groups))
