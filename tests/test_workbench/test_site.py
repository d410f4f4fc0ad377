"""The site's guards and pages, without a browser."""

import re
import socket
from dataclasses import asdict, replace
from datetime import timedelta

import pytest
from bs4 import BeautifulSoup
from click.testing import CliRunner

from corpus.findings import Finding
from detector import folder
from mhl.cli import cli
from mhl.models.reasons import REASONS
from mhl.settings import load
from mhl.workbench import access, querying
from mhl.workbench.app import make_app
from mhl.workbench.context import Bench
from mhl.workbench.links import OneTimeLink
from mhl.workbench.server import AddressError, serving
from store import browsing, decisions, records
from store.connection import transaction
from store.labels import AUDIT
from store.tasks import Desk
from store.writes import save_verdicts
from tests.test_research.helpers import HELP, answers, label_truly, next_task, post
from tests.test_store.analyses import analysed, analysis
from tests.test_store.helpers import NOON, ask, execute
from tests.test_workbench.browser import PAGES
from training.comparison import AspectFigures, Comparison

PASSWORD = "a long enough one"


@pytest.fixture
def app(engine, tmp_path):
    link = OneTimeLink(tmp_path, "http://localhost")
    return make_app(Bench(engine, folder.load, 20, access.Access(engine), link), "http://localhost")


def soup(response):
    return BeautifulSoup(response.text, "lxml")


def send(client, path, **form):
    token = soup(client.get("/sign-in")).select_one("[name=csrf_token]")["value"]
    return client.post(path, data={"csrf_token": token, **form})


@pytest.fixture
def client(app):
    owner = app.test_client()
    owner.get(app.extensions["bench"].link.address)
    assert owner.get("/posts").location == "/warning"
    send(owner, "/warning")
    return owner


def test_every_route_but_the_door_needs_a_sign_in(app):
    stranger = app.test_client()
    for rule in app.url_map.iter_rules():
        if rule.endpoint not in ("static", "door.enter", "door.sign_in"):
            path = re.sub("<.*>", AUDIT, re.sub("<int.*>", "1", rule.rule))
            response = stranger.get(path) if "GET" in rule.methods else send(stranger, path)
            assert response.location == "/sign-in", path
    assert [stranger.get(f"/enter?token={token}").status_code for token in ("", "憂", "x" * 43)] == [403] * 3


def test_host_and_csrf_are_checked_and_every_answer_has_the_policy(client, engine):
    save_verdicts(engine, [post(1, True)], audit_rate=1)
    answers = [client.get(path) for path in PAGES]
    assert {response.status_code for response in answers} == {200}
    refusals = [
        client.get("/", headers={"Host": "other.test"}),
        client.post("/sql", data={"query": "SELECT 1"}),
        client.get("/nowhere"),
    ]
    assert [response.status_code for response in refusals] == [400, 403, 404]
    for response in answers + refusals:
        assert response.headers["Content-Security-Policy"].startswith("default-src 'none'")
        assert response.headers["Cache-Control"] == "no-store"


def test_signing_out_ends_the_session_for_a_copy_of_its_cookie_too(client, app):
    cookie = client.get_cookie(app.config["SESSION_COOKIE_NAME"])
    send(client, "/sign-out")
    client.set_cookie(cookie.key, cookie.value)
    assert client.get("/").location == "/sign-in"


def test_accounts_are_hashed_throttled_and_revocable(app, engine, database_url):
    def accounts(*arguments, password=PASSWORD):
        return CliRunner().invoke(
            cli, ["accounts", *arguments], password, env={"MHL_DATABASE_URL": database_url}
        )

    assert "12 to" in accounts("add", "amy", password="short").output
    assert "Choose another" in accounts("add", "Owner").output
    assert accounts("add", "小美").exit_code == 0
    assert "--reset" in accounts("add", "小美").output
    assert accounts().output == "小美\n"
    assert records.read_accounts(engine)["小美"].startswith("scrypt:")
    visitor, guesser = app.test_client(), app.test_client()
    assert send(visitor, "/sign-in", name="小美", password=PASSWORD).location == "/"
    send(visitor, "/warning")
    assert visitor.get("/posts").status_code == 200
    tries = [
        send(guesser, "/sign-in", name="小美", password=guess).status_code for guess in [*"abcde", PASSWORD]
    ]
    assert tries == [403] * 5 + [429]
    assert accounts("remove", "小美").exit_code == 0
    assert visitor.get("/posts").location == "/sign-in"


def test_the_link_is_for_loopback_alone_and_a_busy_port_is_one_line(engine, tmp_path):
    with (
        socket.create_server(("127.0.0.1", 0)) as busy,
        pytest.raises(AddressError, match="MHL_WORKBENCH_PORT"),
    ):
        serving(load(workbench_port=busy.getsockname()[1]), engine, any_port=False).__enter__()
    with serving(load(home=tmp_path, workbench_url="https://lab.test"), engine, any_port=False):
        assert not list(tmp_path.iterdir())


def test_an_audit_page_is_the_same_whatever_the_model_said(client, engine):
    posts = [post(1, True, findings=HELP), replace(post(2, False), stage="prefilter", model="other")]
    save_verdicts(engine, posts, audit_rate=1)
    shown = []
    for _ in posts:
        page = soup(client.get("/label/audit"))
        assert len(soup(client.get("/posts?show=all")).select("article")) == 1
        assert sorted(client.get(f"/posts/{number}").status_code for number in (1, 2)) == [200, 404]
        task = page.select_one("[name=task]")["value"]
        for element in page.select("[name=csrf_token], [name=task], [value=undo], [value=reopen]"):
            element.decompose()
        shown.append("".join(str(page).replace("<p></p>", "").split()))
        assert send(client, "/label/audit", action="skip", task=task).location == "/label/audit"
    assert shown[0] == shown[1]


@pytest.mark.parametrize("newest", [1, 2000])
def test_posts_are_filtered_searched_and_paged(client, engine, monkeypatch, newest):
    monkeypatch.setattr(browsing, "NEWEST", newest)
    posts = [
        post(1, True, "emotion", content="最近一直失眠，吃了 Xanax 100%_\\ 有效", board="sad", findings=HELP),
        post(2, True, content="失去了很多的睡眠，眠失", posted_at=NOON + timedelta(hours=12)),
        post(3, False, content="沒有失眠", posted_at=None, findings={"emotion": Finding(False, 0.4)}),
    ]
    for each in posts:
        save_verdicts(engine, [each], audit_rate=1)
    label_truly(engine, board="sad")

    def found(**query):
        page = soup(client.get("/posts", query_string=query))
        return [int(re.search(r"#(\d+)", article.text)[1]) for article in page.select("article")]

    assert (found(), found(show="all")) == ([2, 1], [2, 1, 3])
    assert (found(word="失眠", show="all"), found(word="睡"), found(word="直失眠了")) == ([1, 3], [2], [])
    assert (
        found(word="xANAX") == found(word="%_\\") == found(board="sad") == found(aspect="help_seeking") == [1]
    )
    assert (found(since="2026-03-02"), found(until="2026-03-01", show="all")) == ([2], [1])
    assert found(show="all", aspect="emotion", low=0.4, high=0.4) == [3]
    assert (found(label="yes"), found(label="none"), found(label="no"), found(label="disputed")) == (
        [1],
        [2],
        [],
        [],
    )
    monkeypatch.setattr(browsing, "PAGE", 1)
    assert "before=2" in soup(client.get("/posts")).select_one(".more a")["href"]
    assert (found(before=2), found(before=1, show="all")) == ([1], [3])


@pytest.mark.parametrize(
    ("language", "sadness", "treatment"), [("en", "Sadness", "Treatment"), ("zh", "悲傷", "治療")]
)
def test_analyses_are_shown_on_a_posts_page_and_plotted_by_model(
    client, engine, language, sadness, treatment
):
    other = analysis(8.0, "second", questions=("<b>own</b>",), rubric=-3.0)
    posts = [
        analysed(1),
        analysed(2, analysis(3.5, causes=()), posted_at=None),
        analysed(3, other, board="sad"),
    ]
    save_verdicts(engine, posts, audit_rate=1)
    records.save_card(engine, "first", "Learnt from news.")
    link = soup(client.get(f"/posts?lang={language}&board=prozac")).select_one("article a")["href"]
    page = soup(client.get(link))
    cells = [cell.text for cell in page.select("#causes tbody tr:first-child > *, #sentences td")]
    assert cells[:6] == [sadness, "昨天去看了身心科", "😀上個月確診憂鬱症", "近況", "5.0", "3.0"]
    assert all(word in page.select_one(".analysis").text for word in ("2.5", treatment))
    assert {code.text for code in page.select("main code")} == {"first"}

    def figures(query=""):
        return [
            " ".join(each.stripped_strings)
            for each in soup(client.get(f"/?{query}")).select(".analyses figure")
        ]

    affect, causes, questions, _ = figures("board=prozac")
    assert " 3.0" in affect and f"{sadness} 50.0%" in causes and f"{treatment} 100.0%" in questions
    assert [figure.split()[-1] for figure in figures()] == ["first", "second"] * 4
    assert "<b>own</b>" in figures("board=sad")[2]
    assert "Learnt from news." in soup(client.get("/models")).select_one(".analyser").text


def test_bad_values_are_refused(client, engine):
    save_verdicts(engine, [post(1, True)], audit_rate=1)
    for query in (
        "since=soon",
        "low=nan",
        "aspect=x",
        "word=%00",
        f"before={10**30}",
        "label=x",
        "word=" + "長" * 201,
    ):
        assert client.get(f"/posts?{query}").status_code == 400, query
    assert [client.get(f"/posts/{number}").status_code for number in (2, 10**30)] == [404, 404]
    assert client.get("/?period=century").status_code == 400
    assert client.get("/?until=9999-12-31&since=1900-01-01&period=week").status_code == 200
    form = {"action": "save", "task": soup(client.get("/label/audit")).select_one("[name=task]")["value"]}
    assert send(client, "/label/audit", **form).status_code == 400
    form |= {f"answer-{aspect}": "yes" for aspect in answers()}
    for evidence, status in (("{", 400), ('[{"field": "title", "start": 0, "end": 99}]', 409)):
        assert send(client, "/label/audit", **form, **{"evidence-emotion": evidence}).status_code == status
    assert send(client, "/label/improve", **form).status_code == 409
    assert ask(engine, "TABLE labels") == []


def test_a_disagreement_is_shown_and_settled(client, engine):
    save_verdicts(engine, [post(n, True, "disorder" * n) for n in range(2)], audit_rate=1)
    label_truly(engine)
    bo = Desk(engine, AUDIT, "bo")
    while task := next_task(bo):
        bo.answer(task.task_id, answers())
    page = soup(client.get("/agreement"))
    assert [cell.text for cell in page.select_one("tbody tr").select("td")] == ["稽核", "2", "50.0%", "0.00"]
    form = {field["name"]: field["value"] for field in page.select("article input")}
    client.post("/agreement", data=form | {"answer": "no"})
    assert not soup(client.get("/agreement")).select("article")
    assert ask(engine, "SELECT DISTINCT answer FROM labels") == [("false",)]


def test_the_sql_page_runs_its_examples_and_keeps_its_limits(client, engine, monkeypatch):
    save_verdicts(engine, [post(1, True, title="=1+1")], audit_rate=1)
    assert send(
        client, "/sql", query="SELECT title, disorder FROM flagged_posts; ", download=""
    ).text.endswith("'=1+1,true\n")
    assert ask(engine, "SELECT account, description FROM exports") == [
        ("owner", "SQL download: title, disorder")
    ]
    for _, example in querying.EXAMPLES:
        assert soup(send(client, "/sql", example=example)).select(".result td")
    cells = soup(
        send(client, "/sql", query="SELECT n, n FROM generate_series(1, 999) n ORDER BY 1 DESC -- all")
    ).select("td")
    assert (cells[0].text, len(cells)) == ("999", 2 * querying.ROWS_SHOWN)
    monkeypatch.setattr(querying, "DOWNLOAD_BYTES", 10_000)
    for query, said in (
        ("DELETE FROM posts", "read-only"),
        ("SELECT * FROM mhl_store.accounts", "permission denied"),
        ("SELECT pg_read_file('mhl.login')", "permission denied"),
        ("SELECT 1) q; SELECT (1", "syntax"),
        ("EXPLAIN SELECT 1", "Only a SELECT"),
        ("SELECT repeat('x', 3000000)", "a row is over"),
        ("SELECT generate_series(1, 1e12::bigint)", "The result is over"),
    ):
        assert said in soup(send(client, "/sql", query=query, download="")).select_one(".problem").text


def test_a_card_is_shown_without_its_html_or_pictures(client, engine):
    save_verdicts(engine, [post(1, True)], audit_rate=1)
    card = "# Tiny\n<script>1</script> ![x](/x.png) [y](javascript:1)\n\n| a |\n|--:|\n| 1 |"
    records.save_card(engine, "tiny", card)
    live, old = soup(client.get("/models")).select(".model:not(.analyser)")
    assert folder.load().name in live.h2.text
    assert old.select(".prose td")
    assert not old.select("script, img, [style], [href^=javascript]")


def test_each_decision_on_a_model_is_shown_in_both_languages(client, engine):
    found = Comparison([AspectFigures("disorder", 80, 30, 0.75, 0.625, counts=True)], 0.1, 180, 150, 140)
    with transaction(engine) as connection:
        for reason in REASONS:
            figures = asdict(found) | {"learnt_from": 200} if reason == found.reason else None
            decisions.save(connection, decisions.Decision("amy", "<b>new</b>", "old", reason, None, figures))
    english, chinese = (
        soup(client.get(f"/models?lang={code}")).select_one("#decisions").text for code in ("en", "zh")
    )
    assert all(reason.english in english and reason.chinese in chinese for reason in REASONS.values())
    assert all(figure in chinese for figure in ("<b>new</b>", "0.750", "0.625", "140", "10%"))


def test_a_fault_in_the_database_is_a_page_and_no_log(client, engine, caplog):
    execute(engine, "ALTER TABLE mhl_store.tallies RENAME TO gone")
    assert "The database refused" in client.get("/").text
    assert not caplog.text
