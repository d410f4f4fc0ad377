"""The two queues, agreement between coders, and settling their disagreements."""

import msgspec
from flask import Blueprint, abort, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from corpus.findings import Passage
from mhl.rates.estimators import krippendorff_alpha
from mhl.workbench import context
from mhl.workbench.context import bench
from store import browsing, counts, labels
from store.labels import AUDIT, IMPROVE, Label
from store.tasks import Desk

pages = Blueprint("labelling", __name__)

QUEUE = f"<any({AUDIT}, {IMPROVE}):queue>"
DISPUTES_SHOWN = 10


@pages.get(f"/label/{QUEUE}")
def label(queue: str) -> str:
    engine, model = bench().engine, bench().model
    desk = Desk(engine, queue, g.coder)
    task = desk.next_task(model.aspects, context.text("board"), bench().chance)
    return render_template(
        "label.html",
        queue=queue,
        task=task,
        judged=browsing.read_post(engine, task.post_id) if task and queue != AUDIT else None,
        aspects=model.manifest.aspects,
        progress=desk.progress(),
        boards=list(counts.read_extent(engine)),
        most_passages=labels.MOST_PASSAGES,
    )


@pages.post(f"/label/{QUEUE}")
def act(queue: str) -> ResponseReturnValue:
    desk = Desk(bench().engine, queue, g.coder)
    match request.form["action"]:
        case "save":
            answers = {aspect: _label_of(aspect) for aspect in bench().model.aspects}
            desk.answer(context.row_number("task") or abort(400), answers)
        case "skip":
            desk.skip(context.row_number("task") or abort(400))
        case "undo":
            desk.undo()
        case "reopen":
            desk.reopen_skipped()
        case _:
            abort(400)
    return redirect(url_for(".label", queue=queue, board=context.text("board") or None), 303)


def _answer(name: str) -> bool:
    return (context.text(name, ("yes", "no")) or abort(400)) == "yes"


def _label_of(aspect: str) -> Label:
    try:
        marked = request.form.get(f"evidence-{aspect}") or "[]"
        evidence = msgspec.json.decode(marked, type=tuple[Passage, ...])
    except msgspec.DecodeError:
        abort(400)
    return Label(_answer(f"answer-{aspect}"), evidence, f"borderline-{aspect}" in request.form)


@pages.get("/agreement")
def agreement() -> str:
    engine = bench().engine
    alphas = [
        (queue, aspect, len(votes), sum(not (yes and no) for yes, no in votes), krippendorff_alpha(votes))
        for queue in (AUDIT, IMPROVE)
        for aspect, votes in sorted(labels.read_votes(engine, queue).items())
    ]
    disputes, total = labels.read_disputes(engine, DISPUTES_SHOWN)
    aspects = bench().model.manifest.aspects
    return render_template("agreement.html", alphas=alphas, disputes=disputes, total=total, aspects=aspects)


@pages.post("/agreement")
def settle() -> ResponseReturnValue:
    post_id = context.row_number("post") or abort(400)
    labels.rule(
        bench().engine, post_id, context.text("queue"), context.text("aspect"), g.coder, _answer("answer")
    )
    return redirect(url_for(".agreement"), 303)
