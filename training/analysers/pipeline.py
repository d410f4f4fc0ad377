"""From a task's files to an analyser folder with its card."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from corpus.errors import MhlError
from detector import folder
from detector.analysers.folder import Head, Manifest, load
from detector.analysers.running import Analysers
from detector.devices import Device
from detector.network import Network
from detector.vocabulary import Vocabulary
from training.analysers.task import Extras, Figures, Job, Trained, load_task
from training.base import DEFAULT_BASE
from training.export import export
from training.toml_files import read_toml

SHARING = (
    "A model can retain wording from the texts that it learnt from: share it with the care they deserve."
)


def train(
    name: str,
    files: Sequence[Path],
    out: Path,
    *,
    base: str | None,
    extras: Extras,
    recipe: Path | None = None,
    tests: Sequence[Path] = (),
) -> None:
    """Train on all the examples of the files, less any whose text is also among the tests."""
    task = load_task(name)
    if refused := [option for option, given in vars(extras).items() if given and option not in task.extras]:
        raise MhlError(f"{name} has no use for --{refused[0]}. Leave it out.")
    held_out = task.read(tests) if tests else ()
    unseen = {task.post(example).content for example in held_out}
    examples = [example for example in task.read(files) if task.post(example).content not in unseen]
    if not examples:
        raise MhlError("There is nothing to train on. Give files with examples that are not among the tests.")
    base = base or DEFAULT_BASE
    trained = task.train(Job(examples, base, read_toml(recipe, task.recipe), extras))
    save(out, trained)
    about = f"Fine-tuned from {Path(base).name} on {len(examples):,} examples from {_listed(files)}."
    figures = (
        f"On {len(held_out):,} examples from {_listed(tests)}.\n\n" if tests else "No test file was given."
    )
    if tests:
        figures += as_markdown({name: measure(name, held_out, [out])})
    write_card(out, about, figures, task.limits)


def measure(
    name: str,
    examples: Sequence[object],
    folders: Sequence[Path] = (),
    device: Device = "auto",
    threads: int | None = None,
) -> Figures:
    return load_task(name).figures(Analysers([name], folders, device, threads).readers[name], examples)


def as_markdown(figures: Mapping[str, Figures]) -> str:
    rows = (
        f"| {task} | {name} | {value:.3f} |" for task, each in figures.items() for name, value in each.items()
    )
    return "\n".join(["| Analyser | Measure | Figure |", "| --- | --- | --- |", *rows])


def save(out: Path, trained: Trained) -> None:
    write_folder(out, trained.head.task, trained.network, trained.vocabulary, [trained.head], trained.files)


def write_folder(
    out: Path,
    name: str,
    network: Network,
    vocabulary: Vocabulary,
    heads: Sequence[Head],
    files: Mapping[str, bytes],
) -> None:
    """Write all but the card. The manifest comes last, so a folder that has one is whole."""
    out.mkdir(parents=True, exist_ok=True)
    export(network, out / folder.WEIGHTS_FILE)
    for file, contents in {folder.VOCABULARY_FILE: msgspec.json.encode(vocabulary.entries), **files}.items():
        (out / file).write_bytes(contents)
    write_manifest(out, name, network.shape, heads)


def write_manifest(out: Path, name: str, shape: folder.Shape, heads: Sequence[Head]) -> None:
    """Results name their model, so the name gains a hash of all that decides them."""
    digest = hashlib.sha256(msgspec.json.encode(heads))
    for file in sorted(out.iterdir()):
        if file.name not in (folder.ANALYSER_FILE, folder.CARD_FILE):
            digest.update(file.read_bytes())
    manifest = Manifest(name=f"{name}-{digest.hexdigest()[:8]}", shape=shape, heads=tuple(heads))
    (out / folder.ANALYSER_FILE).write_bytes(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")


def write_card(out: Path, about: str, figures: str, limits: str) -> None:
    manifest = load(out).manifest
    tasks, shape = ", ".join(head.task for head in manifest.heads), manifest.shape
    parts = [
        f"# {manifest.name}",
        f"Analyses {tasks}. It has {shape.layers} layers of width {shape.width}. {about}",
        "## Figures",
        figures,
        "## Limits",
        limits.strip(),
        SHARING,
    ]
    (out / folder.CARD_FILE).write_text("\n\n".join(parts) + "\n", encoding="utf-8")


def _listed(files: Sequence[Path]) -> str:
    return ", ".join(file.name for file in files)
