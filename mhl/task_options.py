"""The flags by which `mhl train` and `mhl evaluate` turn from detectors to analysers."""

from collections.abc import Collection

import click
from click.core import ParameterSource

from corpus.analyses import ANALYSERS
from mhl.file_options import FILE

task = click.option("--task", type=click.Choice(ANALYSERS), help="An analyser, in place of a detector.")
knowledge = click.option(
    "--knowledge", multiple=True, type=FILE, help="For questions: passages of an encyclopedia, to read first."
)
weak = click.option(
    "--weak", multiple=True, type=FILE, help="For rubric: coarsely graded texts on any topic, to learn first."
)
prompt = click.option(
    "--prompt", metavar="NAME", help="For rubric: the prompt to score, of several in FILES."
)


def refuse(names: Collection[str], when: str) -> None:
    """Refuse a flag that would be ignored, since the result would be taken for something else."""
    context = click.get_current_context()
    flags = {parameter.name: parameter.opts[0] for parameter in context.command.params}
    for name in names:
        if context.get_parameter_source(name) is ParameterSource.COMMANDLINE:
            raise click.UsageError(f"{flags[name]} has no effect {when}.")


def refuse_detector_flags(*names: str) -> None:
    refuse(names, "with --task")
    refuse(("columns", "encoding"), "with --task. Save the file as UTF-8, with the task's own column names")
