"""What `mhl status` says of Kafka."""

from mhl import cluster_setup, terminal
from mhl.settings import Settings
from stream.cluster import topics


def show(settings: Settings) -> None:
    cluster_setup.start_logging()
    cluster = cluster_setup.cluster_of(settings)
    console = terminal.open_console()
    with topics.explained(cluster):
        backlogs = topics.read_backlogs(cluster)
    console.print(f"\nKafka at {cluster.address}", style="bold")
    if not backlogs:
        console.print("It has none of mhl's topics yet. `mhl migrate` or any of the processes creates them.")
        return
    readers = {cluster.posts: "mhl segment", cluster.candidates: "mhl detect"}
    rows = [(topic, reader, f"{topics.waiting_in(topic, backlogs):,}") for topic, reader in readers.items()]
    console.print(terminal.make_table(["Topic", "Read by", "Lag (messages)"], rows, numbers={2}))
    for topic, reader in readers.items():
        if expired := sum(each.expired for each in backlogs if each.partition.topic == topic):
            console.print(f"Up to {expired:,} messages expired before `{reader}` read them.", style="yellow")
    dead = topics.waiting_in(cluster.dead, backlogs)
    console.print(f"Dead letters: {dead:,}" + (". `mhl dead` lists them." if dead else ""))
