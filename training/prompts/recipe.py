"""Which parts of the method to use, and how long to train."""

from typing import Annotated

import msgspec

from detector.folder import Count
from training.recipes import Amount, Positive

Share = Annotated[float, msgspec.Meta(ge=0, le=1)]

STRATEGIES = ("selection", "margin_loss", "soft_labelling")


class Method(msgspec.Struct, frozen=True, kw_only=True):
    """With nothing switched on, this is PET."""

    generations: bool = False
    """iPET: the members go on to teach each other."""
    rounds: bool = False
    """IS: the labelled pairs are added a few at a time."""
    selection: bool = False
    margin_loss: bool = False
    soft_labelling: bool = False
    """The classifier learns from labelled segments as well as unlabelled ones."""

    def without(self, *strategies: str) -> "Method":
        return msgspec.structs.replace(self, **{name.replace("-", "_"): False for name in strategies})

    def __str__(self) -> str:
        name = ("IS " if self.rounds else "") + ("iPET" if self.generations else "PET")
        missing = [part.replace("_", " ") for part in STRATEGIES if self.rounds and not getattr(self, part)]
        return " without ".join([name, *missing])


_IS_PET = Method(rounds=True, **dict.fromkeys(STRATEGIES, True))
METHODS = {
    "pet": Method(),
    "ipet": Method(generations=True),
    "is-pet": _IS_PET,
    "is-ipet": msgspec.structs.replace(_IS_PET, generations=True),
}


class PromptRecipe(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The defaults suit a CPU."""

    seed: Amount = 0
    folds: Annotated[int, msgspec.Meta(ge=2, le=20)] = 5
    """One part in this many of the labels is held out of training, to calibrate the model on."""
    segment_length: Count | None = None
    """The fewest characters in a segment. By default, the usual length of the evidence."""
    members: Count = 4
    epochs: Count = 3
    batch_pairs: Count = 10
    fewest_steps: Count = 16
    """With fewer, the first round leaves members that say no to everything, and so is also the last."""
    rate: Positive = 2e-4
    new_pairs: Count = 20
    """What each round adds."""
    margin: Share = 0.5
    margin_weight: Share = 0.5
    generations: Count = 3
    """The first, which learns from labels alone, included."""
    classifier_epochs: Count = 3
    classifier_batch: Count = 64

    # The shortcuts.
    trained_layers: Count = 1
    """The layers below these are frozen, and read each segment once."""
    most_rounds: Count = 25
    tuning_pairs: Count = 1500
    """The most pairs that a member trains on in a round or a generation, repeats included."""
    unlabelled_posts: Amount = 500
    """The most that are read."""
    plainly_negative: Share = 0.05
    """Where the first member's probability is below this, the others are not asked."""
