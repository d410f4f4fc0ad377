"""From labelled posts to a model folder: tune on prompts, label softly, train the classifier, calibrate."""

import copy
import dataclasses
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np
import torch
from sklearn.model_selection import KFold
from torch import nn

from corpus.errors import MhlError
from corpus.posts import Post
from detector.cascade import probabilities
from detector.folder import Calibration, Shape
from detector.reading import highest_by_post
from detector.vocabulary import Floats
from training.base import load_base
from training.calibration import calibrate
from training.checkpoints import Checkpoints
from training.dataset import Data
from training.finishing import finish
from training.guessing import with_evidence
from training.labels import truth
from training.loop import best_device
from training.prefilter import Marks
from training.prompts import segments
from training.prompts.classifier import learn_soft_labels
from training.prompts.encoding import Encodings, Prompt
from training.prompts.ensemble import Ensemble, pair_up
from training.prompts.generations import teach_each_other
from training.prompts.reader import Reader
from training.prompts.recipe import Method, PromptRecipe
from training.prompts.rounds import tune_at_once, tune_in_rounds

# The base brings its own sizes. A segment that is longer than a window is cut.
READING = Shape(layers=1, width=1, heads=1, inner_width=1, window=128, overlap=24, smoothing=1)


@dataclasses.dataclass(frozen=True)
class Classifier:
    """Trained top layers, and the tokens of the course's posts at which they would flag one."""

    method: Method
    reader: Reader
    calibrations: tuple[Calibration, ...]
    flagged: Marks


def train(data: Data, base_name: str, method: Method, recipe: PromptRecipe, out: Path, work: Path) -> None:
    """Write a model folder to `out`, keeping each finished stage under `work` until then."""
    course = Course(data, base_name, recipe, work)
    course.write(course.classifier(method), out)
    course.checkpoints.remove()


class Course:
    """Posts made ready for training. Methods that begin alike share those stages, through the checkpoints."""

    def __init__(self, data: Data, base_name: str, recipe: PromptRecipe, work: Path) -> None:
        self._recipe, self._base_name = recipe, base_name
        self._length = recipe.segment_length or segments.usual_length([*data.labelled, *data.written])
        read = self._reseed().permutation(len(data.unlabelled))[: recipe.unlabelled_posts]
        self._data = data = dataclasses.replace(
            data, labelled=with_evidence(data.labelled), unlabelled=[data.unlabelled[index] for index in read]
        )
        self._base = load_base(base_name, data.posts, READING, len(data.aspects))
        self._base.network.to(best_device())
        self._prompts = [Prompt.of(aspect, self._base.vocabulary) for aspect in data.aspects]
        self._encodings = self.encode(data.posts)
        self._divide(len(data.labelled))
        self.checkpoints = Checkpoints(
            work, data.aspects, data.labelled, data.written, data.posts, base_name, recipe
        )

    def encode(self, posts: Sequence[Post]) -> Encodings:
        tokens = self._base.vocabulary.encode(posts)
        cut = segments.cut(posts, tokens, self._length, READING)
        return Encodings(self._base.network, self._recipe.trained_layers, tokens, cut)

    def shortened(self, labelled: int) -> "Course":
        """The course with only so many labelled posts, which need no encoding again."""
        short = copy.copy(self)
        short._divide(labelled)
        short.checkpoints = Checkpoints(self.checkpoints.folder, labelled)
        return short

    def classifier(self, method: Method, first_aspects: int | None = None) -> Classifier:
        data, encodings, recipe = self._data, self._encodings, self._recipe
        aspects = data.aspects[:first_aspects]
        soft_logits = np.column_stack([self._soft_logits(method, column) for column in range(len(aspects))])
        random = self._reseed()
        reader = Reader(
            self._base, recipe.trained_layers, nn.Linear(self._base.network.shape.width, len(aspects))
        )
        self.checkpoints.fit(
            f"{method} classifier of {len(aspects)}",
            reader,
            lambda: learn_soft_labels(reader, encodings, soft_logits, recipe, random),
        )
        logits = reader.score(encodings, np.arange(len(encodings.segments)))
        # A post without a segment has no logit, and calibration needs a finite one.
        by_post = highest_by_post(logits, encodings.segments.texts, len(data.posts)).clip(min=logits.min())
        answers = truth(data.labelled)[self._held_out, : len(aspects)]
        calibrations = calibrate(aspects, by_post[self._held_out], answers)
        enough = probabilities(logits, calibrations) >= [each.threshold for each in calibrations]
        flagged = np.zeros(len(encodings.tokens.ids), bool)
        flagged[encodings.segments[np.flatnonzero(enough.any(axis=1))].token_indexes()] = True
        return Classifier(method, reader, calibrations, flagged)

    def write(self, classifier: Classifier, out: Path) -> None:
        network, reader = copy.deepcopy(self._base.network), classifier.reader
        frozen = len(network.layers) - len(reader.layers)
        del network.layers[frozen:]
        network.layers.extend(reader.layers)
        network.add_module("head", reader.head)
        finish(
            out,
            self._data,
            network,
            self._base.vocabulary,
            classifier.calibrations,
            classifier.flagged,
            made=f"It is {self._base_name}, trained by {classifier.method} from layer {frozen + 1} up.",
            segment_length=self._length,
        )

    def _divide(self, labelled: int) -> None:
        """Hold some of the first labelled posts out for calibration, and label the segments of the others."""
        data, recipe, encodings = self._data, self._recipe, self._encodings
        folds = KFold(recipe.folds, shuffle=True, random_state=recipe.seed)
        _, self._held_out = next(folds.split(range(labelled)))
        unseen = [*self._held_out, *range(labelled, len(data.labelled))]
        self._seen = ~np.isin(encodings.segments.texts // 2, unseen)
        examples, self._labels = [*data.labelled, *data.written], []
        for column, aspect in enumerate(data.aspects):
            labels = segments.label_segments(examples, column, encodings.tokens, encodings.segments)
            labels[~self._seen] = np.nan
            if not np.isin([0, 1], labels).all():
                raise MhlError(f"The yeses or the noes of {aspect.name} have no words. Label more posts.")
            self._labels.append(labels)

    def _soft_logits(self, method: Method, column: int) -> Floats:
        """The ensemble's answer for each segment that the classifier is to learn from, or else NaN."""
        name, labels = self._data.aspects[column].name, self._labels[column]
        unlabelled = np.flatnonzero(self._seen & np.isnan(labels))
        # A checkpoint holds a module's weights, so the logits are made a view of one.
        stage = nn.ParameterDict({"logits": torch.full([len(labels)], torch.nan)})
        logits: Floats = stage["logits"].detach().numpy()

        def label_softly() -> None:
            ensemble, random = self._tuned(method, column), self._reseed()
            if method.generations:
                sides = (np.flatnonzero(ensemble.studied.numpy() & (labels == side)) for side in (1, 0))
                teach_each_other(ensemble, pair_up(*map(random.permutation, sides)), unlabelled, random, name)
            everywhere = method.soft_labelling or not len(unlabelled)
            wanted = np.flatnonzero(self._seen) if everywhere else unlabelled
            logits[wanted] = ensemble.logits(wanted)

        self.checkpoints.fit(f"{method} soft labels of {name}", stage, label_softly)
        return logits

    def _tuned(self, method: Method, column: int) -> Ensemble:
        name, labels, random = self._data.aspects[column].name, self._labels[column], self._reseed()
        ensemble = Ensemble(
            self._base, self._encodings, self._prompts[column], self._recipe, margin_loss=method.margin_loss
        )

        def tune() -> None:
            if method.rounds:
                pairs = tune_in_rounds(ensemble, labels, random, name, selection=method.selection)
            else:
                pairs = tune_at_once(ensemble, labels, random, name)
            ensemble.studied.numpy()[pairs] = True

        beginning = msgspec.structs.replace(method, generations=False, soft_labelling=method.rounds)
        self.checkpoints.fit(f"{beginning} ensemble of {name}", ensemble, tune)
        return ensemble

    def _reseed(self) -> np.random.Generator:
        """Each stage starts from the seed, so that a resumed run draws what an unbroken one does."""
        torch.manual_seed(self._recipe.seed)
        return np.random.default_rng(self._recipe.seed)
