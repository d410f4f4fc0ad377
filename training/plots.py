"""An aspect's precision-recall and calibration plots."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import precision_recall_curve

from training.evaluation import calibration_bins
from training.trials import PREFILTER_WORDS, Trial

IN_CASCADE, ALONE = "#0072b2", "#d55e00"


def draw(trials: Sequence[Trial]) -> bytes:
    """Both plots side by side as SVG, with a line for each of one aspect's trials."""
    figure = Figure(figsize=(9.5, 4.9), layout="constrained")
    curves, calibration = figure.subplots(1, 2)
    curves.set(title="Precision and recall", xlabel="Recall", ylabel="Precision")
    calibration.set(title="Calibration", xlabel="Mean score", ylabel="Share labelled yes")
    calibration.plot([0, 1], [0, 1], color="0.7", linewidth=1)
    for trial in trials:
        _draw_curve(curves, trial)
        _draw_calibration(calibration, trial)
    for axes in (curves, calibration):
        axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
        axes.grid(color="0.93")
        axes.set_axisbelow(True)
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return svg.getvalue()


def _pen(trial: Trial) -> dict[str, Any]:
    """A prefilter often changes nothing, so its line is broad and pale, and shows under the other."""
    stroke = {"lw": 1.2, "ls": "--"} if trial.prefilter == "none" else {"lw": 4, "alpha": 0.35}
    return {"color": ALONE if trial.alone else IN_CASCADE, **stroke}


def _draw_curve(axes: Axes, trial: Trial) -> None:
    if not trial.figures.positives:
        return
    wanted, scores = zip(*((case.wanted, case.finding.score) for case in trial.cases), strict=True)
    precision, recall, thresholds = precision_recall_curve(wanted, scores)
    # No threshold flags a post that scores zero, so the curve stops short of those.
    possible = np.append(thresholds > 0, True)
    axes.plot(recall[possible], precision[possible], drawstyle="steps-post", **_pen(trial))
    axes.plot(trial.figures.recall, trial.figures.precision, marker="o", ms=9, **_pen(trial))


def _draw_calibration(axes: Axes, trial: Trial) -> None:
    posts, scores, positives = calibration_bins(trial.cases)
    points = scores / posts, positives / posts
    axes.plot(*points, label=f"{trial.heading}, {PREFILTER_WORDS[trial.prefilter]}", **_pen(trial))
    axes.scatter(
        *points, s=8 + 400 * np.sqrt(posts / posts.sum()), color=_pen(trial)["color"], alpha=0.3, linewidths=0
    )
