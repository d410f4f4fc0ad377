"""`mhl dead`."""

import click


@click.command()
@click.option("--replay", is_flag=True, help="Send each back to its topic, once, and take it off the list.")
def command(replay: bool) -> None:
    """Cluster: list the messages that could not be processed, without their text.

    Mend the cause, then replay them. One that fails again comes back as a new dead letter.
    """
    from mhl import cluster_setup, terminal
    from mhl.settings import load
    from stream.cluster import dead_letters, topics

    cluster_setup.start_logging()
    cluster = cluster_setup.cluster_of(load())
    console = terminal.open_console()
    with topics.explained(cluster):
        backlogs = topics.read_backlogs(cluster)
        if not topics.waiting_in(cluster.dead, backlogs):
            console.print("There are no dead letters.")
            return
        if replay:
            sent, skipped = dead_letters.replay(cluster, backlogs)
            console.print(
                f"Replayed {sent:,}." + (f" {skipped:,} held no message to replay." if skipped else "")
            )
            return
        rows = (
            (terminal.taipei_time(time), letter.original.topic, item.board, item.id, item.reason)
            for time, letter in dead_letters.waiting(cluster, backlogs)
            for item in [letter.set_aside]
        )
        count = terminal.print_rows(console, ["Time (Taipei)", "Topic", "Board", "Post", "Reason"], rows, ())
    console.print(f"\n{count:,} in all. Once the cause is mended, run `mhl dead --replay`.")
