"""The SQL page."""

import io
import itertools

from flask import Blueprint, Response, g, render_template, request
from flask.typing import ResponseReturnValue

from mhl import terminal
from mhl.workbench.context import bench
from store import codebook, records
from store.queries import QueryError, run_query

pages = Blueprint("querying", __name__)

ROWS_SHOWN = 200
PAGE_BYTES = 5_000_000
DOWNLOAD_BYTES = 50_000_000

EXAMPLES = (
    (
        ("Flags by board and month", "各看板每月的標記數"),
        "SELECT board, date_trunc('month', day)::date AS month,\n"
        "       sum(posts) AS posts, sum(disorder) AS disorder, sum(emotion) AS emotion\n"
        "FROM daily_counts\nGROUP BY 1, 2 ORDER BY 1, 2",
    ),
    (
        ("The latest evidence of a disorder", "最近提到精神疾病的依據"),
        "SELECT posted_at::date AS day, board, disorder_evidence\n"
        "FROM flagged_posts WHERE disorder\nORDER BY posted_at DESC LIMIT 20",
    ),
    (
        ("Flags by hour of the day", "一天中各時段的標記數"),
        "SELECT extract(hour FROM posted_at) AS hour, count(*) AS flagged\n"
        "FROM flagged_posts\nGROUP BY 1 ORDER BY 1",
    ),
    (
        ("About how many posts mention sleep", "估計有多少文章提到睡眠"),
        "SELECT round(sum(1 / inclusion_probability)) AS posts\nFROM audit_sample WHERE content LIKE '%睡%'",
    ),
    (
        ("Valence and arousal by month", "每月的效價與喚起度"),
        "SELECT date_trunc('month', posted_at)::date AS month, count(*) AS posts,\n"
        "       avg(valence)::numeric(3, 2) AS valence, avg(arousal)::numeric(3, 2) AS arousal\n"
        "FROM affect\nGROUP BY 1 ORDER BY 1",
    ),
    (("The log of exports", "匯出紀錄"), "SELECT * FROM exports ORDER BY exported_at DESC"),
)


def _page(query: str, **outcome: object) -> str:
    limits = {"seconds": bench().sql_timeout, "rows": ROWS_SHOWN, "megabytes": DOWNLOAD_BYTES // 10**6}
    return render_template(
        "sql.html", query=query, examples=EXAMPLES, views=codebook.VIEWS, limits=limits, **outcome
    )


@pages.route("/sql", methods=["GET", "POST"])
def sql() -> ResponseReturnValue:
    """A query runs only from the form, so that a link from elsewhere cannot start one."""
    if request.method != "POST":
        return _page(EXAMPLES[0][1])
    query = request.form.get("example") or request.form["query"]
    try:
        return _download(query) if "download" in request.form else _show(query)
    except QueryError as error:
        return _page(query, error=str(error)), 400


def _show(query: str) -> str:
    with run_query(bench().engine, query, time_limit=bench().sql_timeout, size_limit=PAGE_BYTES) as result:
        rows = list(itertools.islice(result.rows, ROWS_SHOWN + 1))
    return _page(query, result=result, rows=rows[:ROWS_SHOWN], is_cut=len(rows) > ROWS_SHOWN)


def _download(query: str) -> Response:
    """The file is made whole before it is sent, so that a failed query never passes for a short one."""
    engine, file = bench().engine, io.TextIOWrapper(io.BytesIO(), "utf-8-sig", newline="")
    with run_query(engine, query, time_limit=bench().sql_timeout, size_limit=DOWNLOAD_BYTES) as result:
        terminal.write_csv(file, result.names, result.rows, result.numbers)
    # The columns and not the query, which may quote a post or name an author.
    records.log_export(engine, g.coder, f"SQL download: {', '.join(result.names)}")
    headers = {"Content-Disposition": "attachment; filename=query.csv"}
    return Response(file.detach().getvalue(), mimetype="text/csv", headers=headers)
