"""A model's card: its data, figures and limits."""

from pathlib import Path

from detector import folder
from detector.cascade import Cascade
from detector.screening import Screen
from training.dataset import Data
from training.evaluation import as_markdown, evaluate

LIMITS = """\
A flag describes a post. It is neither a diagnosis nor crisis triage, and says nothing of a person's risk.
Scores are calibrated on posts like the labelled ones, and will be too high or too low on others.
A model can retain wording from the posts that it learnt from: share it with the care that they deserve."""


def write_card(path: Path, data: Data, made: str) -> None:
    """Describe the model in a folder, measuring it as it is served to users."""
    model = folder.load(path)
    shape = model.manifest.shape
    if data.tests:
        table = as_markdown(evaluate(data.aspects, data.tests, Screen(model), Cascade(model, "cpu")))
        figures = f"By post, in the cascade, in 8-bit integers and with the default prefilter.\n\n{table}"
    else:
        figures = "Not measured. Run `mhl evaluate FILE --model FOLDER` on posts that it was not trained on."
    reads = f"{shape.window} characters"
    if model.manifest.reads == "segments":
        reads = f"a run of clauses of {model.manifest.segment_length} characters or more"
    if review := model.manifest.review:
        made = (
            f"Where that network is in doubt, a reviewer of {review.shape.layers} layers of width "
            f"{review.shape.width} reads the {review.shape.window} most telling characters. {made}"
        )
    sections = (
        f"# {model.name}",
        f"Detects {', '.join(model.aspects)}. It has {shape.layers} layers of width {shape.width}, and reads "
        f"{reads} at a time. {made} It learnt from {len(data.labelled):,} labelled, "
        f"{len(data.written):,} written and {len(data.unlabelled):,} unlabelled posts.",
        f"## Figures\n\n{figures}",
        data.notes.strip(),
        f"## Limits\n\n{LIMITS}",
    )
    (path / folder.CARD_FILE).write_text("\n\n".join(filter(None, sections)) + "\n", encoding="utf-8")
