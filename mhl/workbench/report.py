"""The report: the overview's plots and tables for every board, and the methods, as one file."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from importlib.metadata import version

from jinja2 import ChoiceLoader, Environment, PackageLoader
from sqlalchemy import Engine

from corpus.errors import MhlError
from corpus.posts import TAIPEI
from detector.folder import Aspect
from mhl.rates import cells
from mhl.rates.estimators import krippendorff_alpha
from mhl.rates.series import fitting_period, read_series
from mhl.workbench import rendering
from store import counts, labels
from store.counts import Scope
from store.summaries import read_summaries


def make_report(
    engine: Engine, aspects: Sequence[Aspect], scope: Scope, period: str | None, language: str
) -> str:
    extent = counts.read_extent(engine)
    period = period or fitting_period(scope, extent.values())
    boards = [scope.board] if scope.board else list(extent)
    by_board = [read_series(engine, aspects, replace(scope, board=board), period) for board in boards]
    if not (by_board := [series for series in by_board if series.total.posts]):
        raise MhlError("No stored post is from these days. Widen --since and --until.")
    whole = by_board[0] if len(by_board) == 1 else read_series(engine, aspects, scope, period)

    loader = ChoiceLoader([PackageLoader(__package__, folder) for folder in ("templates", "static")])
    environment = Environment(loader=loader, autoescape=True)
    rendering.equip(environment)
    votes = labels.read_votes(engine, labels.AUDIT)
    return environment.get_template("report.html").render(
        t=rendering.Language(language),
        whole=whole,
        by_board=by_board,
        summaries={each.scope: read_summaries(engine, each.scope, period) for each in (whole, *by_board)},
        agreement={aspect: (len(each), krippendorff_alpha(each)) for aspect, each in votes.items()},
        rules=cells,
        today=datetime.now(TAIPEI).date(),
        version=version("mhl"),
    )
