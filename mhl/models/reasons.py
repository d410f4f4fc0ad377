"""What each decision about a model means. The codes are stored, so none may change."""

from typing import NamedTuple

from mhl.terminal import printable
from store.decisions import Decision


class Reason(NamedTuple):
    """Whether the model went live, and the decision in words."""

    went_live: bool
    english: str
    chinese: str


REASONS = {
    "better": Reason(
        True, "Promoted: it does better on held-out labels.", "已採用：在保留的標註上表現較好。"
    ),
    "by_hand": Reason(True, "Promoted by hand.", "已手動採用。"),
    "rollback": Reason(True, "Rolled back to this model.", "已回復為這個模型。"),
    "too_few": Reason(
        False,
        "Turned down: there are too few held-out labels to tell. Label more posts.",
        "未採用：保留的標註太少，無法比較。請再標註一些文章。",
    ),
    "not_better": Reason(
        False,
        "Turned down: it is not clearly better on held-out labels.",
        "未採用：在保留的標註上沒有明顯較好。",
    ),
    "aspect_fell": Reason(
        False,
        "Turned down: it gains overall, but is worse at one aspect.",
        "未採用：整體雖有進步，但有一個面向變差。",
    ),
    "pairs_fell": Reason(
        False,
        "Turned down: it gets fewer of the held-out contrast pairs right.",
        "未採用：保留的對照句組答對得較少。",
    ),
    "overtaken": Reason(
        False,
        "Turned down: the live model was changed during training.",
        "未採用：訓練期間，使用中的模型已被更換。",
    ),
}


def describe(decision: Decision) -> str:
    """A decision and its figures, for a terminal."""
    lines = [f"{decision.model}, against {decision.live_model}. {REASONS[decision.reason].english}"]
    if figures := decision.figures:
        lines += [
            "  {aspect}: F1 {live_f1:.3f} -> {candidate_f1:.3f} on {posts:,} held-out posts, "
            "{positives:,} positive".format(**each)
            + ("" if each["counts"] else " (too few to count)")
            for each in figures["aspects"]
        ]
        lines.append(
            "  Contrast pairs right: {live_pairs} -> {candidate_pairs} of {pairs}. Better in "
            "{confidence:.0%} of resamples. Learnt from {learnt_from:,} labelled posts.".format(**figures)
        )
    return printable("\n".join(lines))
