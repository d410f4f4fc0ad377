import pytest

from corpus.errors import MhlError
from mhl import cluster_setup
from mhl.settings import load
from stream.cluster import topics
from stream.cluster.connection import Server, parse_servers
from tests.kafka.broker import PASSWORD, USER
from tests.test_cluster.posts import post


def secure_settings(broker):
    return {
        "kafka": broker.secure_address,
        "kafka_security": "SASL_SSL",
        "kafka_username": USER,
        "kafka_password": PASSWORD,
        "kafka_ca_file": broker.certificate,
        "kafka_cert_file": broker.certificate,
        "kafka_key_file": broker.key,
    }


def as_variables(settings):
    return {f"MHL_{name.upper()}": str(value) for name, value in settings.items() if value}


def test_servers_are_read_with_or_without_a_port():
    assert parse_servers("a:1, b,[::1]:3") == (Server("a", 1), Server("b", 9092), Server("::1", 3))


@pytest.mark.parametrize(
    ("settings", "error"),
    [
        ({"kafka": "kafka://lab:secret@127.0.0.1:9092"}, "not HOST:PORT"),
        ({"kafka": "127.0.0.1:99999"}, "not HOST:PORT"),
        ({"kafka": "a..b:9092"}, "not HOST:PORT"),
        ({"kafka_security": "SASL_SSL"}, "needs a login"),
        ({"kafka_password": "secret"}, "PLAINTEXT uses none"),
        ({"kafka_ca_file": __file__}, "PLAINTEXT uses none"),
        ({"kafka_security": "SSL", "kafka_ca_file": __file__}, "MHL_KAFKA_CA_FILE"),
        ({"kafka_security": "SSL", "kafka_cert_file": "absent.pem"}, "MHL_KAFKA_CERT_FILE"),
        ({"kafka_security": "SSL", "kafka_key_file": __file__}, "without its certificate"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, error):
    with pytest.raises(MhlError, match=error) as caught:
        cluster_setup.cluster_of(load(**settings))
    assert "secret" not in str(caught.value)


def test_the_embedded_database_is_refused_when_kafka_is_elsewhere():
    settings = load(kafka="kafka.invalid:9092")
    with pytest.raises(MhlError, match="Set MHL_DATABASE_URL"):
        cluster_setup.database(settings, cluster_setup.Process(cluster_setup.cluster_of(settings), None))


NO_LOGIN = {"kafka_username": None, "kafka_password": None}
NO_TLS = {"kafka_ca_file": None, "kafka_cert_file": None, "kafka_key_file": None}


@pytest.mark.kafka
@pytest.mark.parametrize(
    ("is_secure", "changes", "error"),
    [
        (True, {"kafka_password": "wrong"}, "refused the user or the password"),
        (True, {"kafka_password": "wrong", "kafka_sasl_mechanism": "SCRAM-SHA-512"}, "refused the user"),
        (True, {"kafka_sasl_mechanism": "SCRAM-SHA-256"}, "does not offer SCRAM-SHA-256"),
        (True, {"kafka_ca_file": None}, "not trusted"),
        (True, {"kafka_cert_file": None, "kafka_key_file": None}, "refused our TLS handshake"),
        (True, {"kafka_security": "SSL", **NO_LOGIN}, "wants a login"),
        (True, {"kafka_security": "SASL_PLAINTEXT", **NO_TLS}, "uses TLS"),
        (False, {}, "does not use TLS"),
        (False, {"kafka_security": "SASL_PLAINTEXT", **NO_TLS}, "takes no login"),
        (True, {"kafka_replicas": 3}, "too few brokers"),
    ],
)
def test_a_broker_that_turns_us_away_is_not_waited_for(broker, is_secure, changes, error):
    settings = secure_settings(broker) | ({} if is_secure else {"kafka": broker.address}) | changes
    with pytest.raises(MhlError, match=error):
        topics.create_missing(cluster_setup.cluster_of(load(**settings, kafka_prefix="refused")))


@pytest.mark.kafka
@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-512", None])
def test_sasl_and_tls_reach_both_clients(rig, broker, mechanism):
    tls_alone = {"kafka": broker.tls_address, "kafka_security": "SSL", **NO_LOGIN}
    changes = {"kafka_sasl_mechanism": mechanism} if mechanism else tls_alone
    variables = as_variables(secure_settings(broker) | changes)
    rig.start("segment", **variables)
    rig.start("detect", **variables)
    rig.publish([post(1)])
    assert rig.wait_until(rig.stored) == ["M.1"]
    assert PASSWORD not in rig.logs()


@pytest.mark.kafka
def test_wrong_credentials_end_each_command_with_one_line(rig, broker, postgres_server):
    kafka = as_variables(secure_settings(broker) | {"kafka_password": "not-this"})
    url = postgres_server.url.set(drivername="postgresql", password="not-this")
    database = {"MHL_DATABASE_URL": url.render_as_string(hide_password=False)}
    commands = [(rig.start(name, **kafka), "MHL_KAFKA_PASSWORD") for name in ("crawl", "segment", "dead")]
    commands.append((rig.start("detect", **database), "MHL_DATABASE_URL"))
    for command, setting in commands:
        assert command.process.wait() == 1
        [line] = [line for line in command.log.splitlines() if "Metrics are at" not in line]
        assert line.startswith("Error: ")
        assert setting in line
        assert "not-this" not in line


@pytest.mark.kafka
def test_topics_are_made_with_their_partitions_and_a_short_retention(rig):
    rig.run("migrate", MHL_KAFKA_PARTITIONS="3", MHL_KAFKA_RETENTION_HOURS="2")
    cluster = rig.cluster
    names = [backlog.partition.topic for backlog in rig.backlogs()]
    assert [names.count(topic) for topic in (cluster.posts, cluster.candidates, cluster.dead)] == [3, 3, 1]
    for topic in cluster.groups:
        found = rig.topic_settings(topic)
        assert (found["retention.ms"], found["segment.ms"]) == ("7200000", "3600000")
