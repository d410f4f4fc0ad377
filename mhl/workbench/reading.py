"""The pages that only show: overview, posts and models."""

from flask import Blueprint, abort, render_template

from mhl.cards import read_card
from mhl.models.reasons import REASONS
from mhl.options import PERIODS
from mhl.rates import accuracy, series
from mhl.workbench import context
from mhl.workbench.context import bench
from store import browsing, counts, decisions, health, records, summaries

pages = Blueprint("reading", __name__)


@pages.get("/")
def overview() -> str:
    engine, scope = bench().engine, context.scope()
    extent = counts.read_extent(engine)
    period = context.text("period", PERIODS) or series.fitting_period(scope, extent.values())
    return render_template(
        "overview.html",
        boards=list(extent),
        periods=PERIODS,
        health=health.read_boards(engine),
        set_aside=sum(group.posts for group in health.read_set_aside(engine)),
        series=series.read_series(engine, bench().model.manifest.aspects, scope, period),
        summaries=summaries.read_summaries(engine, scope, period),
    )


@pages.get("/posts")
def posts() -> str:
    aspects = bench().model.aspects
    search = browsing.Search(
        context.scope(),
        only_flagged=context.text("show", ("flagged", "all")) != "all",
        aspect=context.text("aspect", aspects),
        low=context.number("low"),
        high=context.number("high"),
        label=context.text("label", browsing.LABEL_FILTERS),
        word=context.text("word"),
        before=context.row_number("before"),
    )
    found, has_more = browsing.find_posts(bench().engine, search)
    boards = list(counts.read_extent(bench().engine))
    return render_template(
        "posts.html", search=search, posts=found, has_more=has_more, boards=boards, aspects=aspects
    )


@pages.get(f"/posts/<int(max={context.LAST_ROW}):post_id>")
def post(post_id: int) -> str:
    return render_template("post.html", post=browsing.read_post(bench().engine, post_id) or abort(404))


@pages.get("/models")
def models() -> str:
    engine, live = bench().engine, bench().model
    used = {model.name: model for model in records.read_models(engine)}
    first = used.pop(live.name, None) or records.ModelUse(live.name, read_card(live))
    figures = accuracy.read_figures(engine, live.manifest.aspects)
    return render_template(
        "models.html",
        models=[first, *used.values()],
        figures=figures,
        analysers=records.read_analysers(engine),
        decisions=decisions.read_all(engine),
        reasons=REASONS,
    )
