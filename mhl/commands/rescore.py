"""`mhl rescore`."""

import click

from corpus.errors import MhlError
from mhl import model_options


@click.command()
@model_options.model
@model_options.prefilter
@model_options.analyse
@model_options.analyser
@model_options.device
def command(**flags: object) -> None:
    """Score stored text again with the live model, and bring flagged posts' analyses up to date.

    Counts and rates keep the verdicts that posts were stored with; the new scores go to the view
    all_findings. Earlier analyses stay in all_analyses. Each run goes on where the last stopped.
    """
    from mhl import rescoring
    from mhl.cards import read_card
    from mhl.models.following import stages_of
    from mhl.models.judging import analysers_of, save_analysers_cards
    from mhl.models.shelf import load_live
    from mhl.session import open_store
    from store import records

    with open_store(**flags) as (settings, engine):
        model = load_live(settings)
        stages = stages_of(settings, model)
        records.save_card(engine, model.name, read_card(model))
        scored, unscored = rescoring.score(engine, stages)
        click.echo(f"Scored {scored:,} posts with {model.name}. See the view all_findings.")
        analysers = analysers_of(settings)
        save_analysers_cards(engine, analysers)
        analysed, unanalysed = rescoring.analyse(engine, analysers)
        if analysers.models:
            click.echo(f"Analysed {analysed:,} flagged posts for {', '.join(analysers.models)}.")
    if unscored or unanalysed:
        raise MhlError(
            f"Posts left unscored: {unscored:,}. Left unanalysed: {unanalysed:,}. Run this again to retry."
        )
