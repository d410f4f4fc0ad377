"""One run of retraining: from the store's labels to a decision."""

import shutil
from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime

from filelock import FileLock, Timeout
from sqlalchemy import Engine

from corpus.errors import MhlError
from corpus.posts import TAIPEI, Post
from detector import folder
from detector.folder import Model
from mhl import terminal
from mhl.cards import read_card
from mhl.models import promotion
from mhl.models.reasons import REASONS, describe
from mhl.models.shelf import CANDIDATE, Shelf, load_live
from mhl.settings import Settings
from store import decisions, labels, texts
from store.decisions import Decision
from training.card import LIMITS
from training.comparison import compare
from training.holding_out import fingerprint, part_of
from training.labels import Example, Label
from training.refining import Material, refine

UNLABELLED_POSTS = 3000


def retrain(settings: Settings, engine: Engine) -> str:
    """Retrain if there are new labels, and say what came of it."""
    shelf = Shelf(settings.home)
    shelf.make()
    try:
        lock = FileLock(shelf.path / "retrain.lock").acquire(blocking=False)
    except Timeout:
        raise MhlError("Another `mhl retrain` is training. Wait for it to end.") from None
    with lock:
        for abandoned in shelf.path.glob(f".{CANDIDATE}.*"):  # By a run that was killed.
            shutil.rmtree(abandoned)
        latest, last = labels.read_latest_time(engine), decisions.read_last_retraining(engine)
        if not latest or (last and last.labels_until and latest <= last.labels_until):
            return (
                "There are no new labels, so nothing was done. Label in the workbench, or `mhl import` some."
            )
        live = load_live(settings)
        if live.manifest.reads != "windows":
            raise MhlError(f"{live.name} reads segments, and cannot be refined. Use `mhl train` for it.")
        material, tests = gather(engine, live)
        if not material.labelled:
            return "Every label is held out or in the audit, so nothing was done. Label in the improve queue."

        with shelf.placing(CANDIDATE) as draft:
            refine(live, material, f"retrained-{datetime.now(TAIPEI):%Y%m%d}", draft)
            candidate = folder.load(draft)
            comparison = compare(live, candidate, tests, settings.prefilter)
            figures = asdict(comparison) | {"learnt_from": len(material.labelled)}
            decision = Decision(
                terminal.operator(), candidate.name, live.name, comparison.reason, latest, figures
            )
            (draft / folder.CARD_FILE).write_text(_card(live, candidate, decision), encoding="utf-8")
        decision = promotion.carry_out(settings, engine, shelf.load(CANDIDATE), decision)
        if REASONS[decision.reason].went_live:
            shutil.rmtree(shelf.path / CANDIDATE)
        return describe(decision)


def gather(engine: Engine, live: Model) -> tuple[Material, list[Example]]:
    """What may be learnt from, and the tests. No copy of a post that the audit drew is learnt from."""
    labelled = _read_examples(engine, live.aspects)
    examples = [example for example in labelled if live.vocabulary.encode([example.post]).ids.size]
    stored = texts.read_some(engine, UNLABELLED_POSTS)
    drawn = {fingerprint(post) for post in texts.read_drawn(engine)}
    free = [example for example in examples if fingerprint(example.post) not in drawn]
    taken = drawn | {fingerprint(example.post) for example in examples}
    material = Material(
        labelled=[example for example in free if part_of(example.post) == "training"],
        calibration=[example for example in free if part_of(example.post) == "calibration"],
        unlabelled=[
            post for post in stored if part_of(post) == "training" and fingerprint(post) not in taken
        ],
    )
    return material, [example for example in examples if part_of(example.post) == "test"]


def _read_examples(engine: Engine, aspects: Sequence[str]) -> list[Example]:
    """A post that is in several queues counts once, and the workbench's answers come before a file's."""
    merged: dict[int, tuple[Post, dict[str, Label]]] = {}
    for queue in (labels.IMPORT, labels.IMPROVE, labels.AUDIT):
        for each in labels.read_settled(engine, queue):
            post, answers = merged.setdefault(fingerprint(each.post), (each.post, {}))
            # Offsets hold for their own copy alone.
            is_same = (post.title, post.content) == (each.post.title, each.post.content)
            for name, label in each.labels.items():
                answers[name] = Label(label.answer, label.evidence if is_same else (), label.borderline)
    return [
        Example(post, tuple(map(answers.get, aspects)))
        for post, answers in merged.values()
        if not answers.keys().isdisjoint(aspects)
    ]


def _card(live: Model, candidate: Model, decision: Decision) -> str:
    """It carries the card of the model that the line began with, for its data and credits."""
    heading = "## The model that it descends from"
    origin = read_card(live).rpartition(heading)[2].strip()
    figures = "\n".join(f"- {line.strip()}" for line in describe(decision).splitlines()[1:])
    before, after = ((each.manifest.calibrations, each.manifest.review) for each in (live, candidate))
    sections = (
        f"# {candidate.name}",
        f"Detects {', '.join(candidate.aspects)}. It is {live.name}, refined by `mhl retrain` on stored "
        f"labels, and {'calibrated again' if before != after else 'keeps that calibration'}.",
        f"## Figures\n\nFrom that model to this one, on posts that retraining holds out.\n\n{figures}",
        f"## Limits\n\n{LIMITS}",
        f"{heading}\n\n{origin}" if origin else "",
    )
    return "\n\n".join(filter(None, sections)) + "\n"
