"""`mhl rescore`."""

import click

from corpus.errors import MhlError
from mhl import model_options


@click.command()
@model_options.model
@model_options.prefilter
@model_options.device
def command(**flags: object) -> None:
    """Score stored text again with the live model, into the view all_findings.

    Counts and rates keep the verdicts that posts were stored with. Each run goes on where the last stopped.
    """
    from rich.progress import track

    from mhl import terminal
    from mhl.cards import read_card
    from mhl.models.following import stages_of
    from mhl.models.shelf import load_live
    from mhl.session import open_store
    from store import records, texts

    scored = failures = 0
    with open_store(**flags) as (settings, engine):
        model = load_live(settings)
        stages = stages_of(settings, model)
        records.save_card(engine, model.name, read_card(model))
        batches, console = texts.read_unscored(engine, model.name), terminal.open_console(stderr=True)
        for posts in track(batches, "Scoring", console=console, disable=not console.is_interactive):
            verdicts, failed = stages.judge(posts)
            scored += texts.save_scores(engine, model.name, verdicts)
            failures += len(failed)
    click.echo(f"Scored {scored:,} posts with {model.name}. See the view all_findings.")
    if failures:
        raise MhlError(f"The model failed on {failures:,} other posts. Run this again to retry them.")
