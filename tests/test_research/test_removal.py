"""Forgetting, deletions on PTT, retention, and backups."""

import threading
import zipfile
from datetime import timedelta

import pytest

from corpus.errors import MhlError
from corpus.posts import Harvest, SetAside
from corpus.privacy import KEY_FILE, load_key, pseudonym
from mhl import backups, forgetting
from store import removal, tables
from store.connection import transaction
from store.database import open_database
from store.progress import load_positions, save_progress
from store.writes import save_set_aside, save_verdicts
from stream.sharing import BoardLocks
from stream.upkeep import Upkeep
from tests.fake_ptt import FakePtt
from tests.test_monitor.ordeals import site_env
from tests.test_research.helpers import label_truly, post, total
from tests.test_store.helpers import ask, execute, mhl, rows

COUNTS = "SELECT (SELECT count(*) FROM posts WHERE disorder), posts, disorder FROM daily_counts"

KEYS_AND_INDEXES = """
    SELECT indexdef FROM pg_indexes WHERE schemaname = 'mhl_store' UNION ALL
    SELECT conname || pg_get_constraintdef(oid) FROM pg_constraint WHERE contype = 'f' ORDER BY 1
"""


def everything(engine):
    kept = [table for table in tables.metadata.sorted_tables if table not in (tables.logins, tables.exports)]
    return {t.name: rows(engine, f"SELECT t::text FROM {t.fullname} t ORDER BY 1") for t in kept}


def kept_ids(engine):
    query = "SELECT article_id FROM mhl_store.texts JOIN mhl_store.posts USING (post_id)"
    return {article_id for (article_id,) in rows(engine, query)}


def test_forgetting_erases_keeps_the_counts_and_holds_against_replays(engine, database_url, tmp_path):
    gone = pseudonym(load_key(tmp_path), "Someone77")
    posts = [post(n, True, author=gone, content="要被遺忘的一篇文章內容") for n in (1, 2)]
    posts += [post(n, True, author=f"{n:016x}") for n in (3, 4, 5, 6)]
    save_set_aside(engine, [SetAside("prozac", "M.3.A.001", "It was cut.")])
    save_verdicts(engine, posts, audit_rate=1)
    label_truly(engine)
    counts = ask(engine, COUNTS)
    names = (
        "someone77",
        "https://www.ptt.cc/bbs/Prozac/M.3.A.001.html?x",
        "M.4.A.001",
        f"{5:016x}",
        "M.9.A.001",
    )
    said = mhl("forget", *names, env={"MHL_DATABASE_URL": database_url, "MHL_HOME": tmp_path}).stdout
    assert "erased: 5" in said
    erased = everything(engine)
    assert not any(trace in str(erased) for trace in (gone, "遺忘", *(f"M.{n}.A" for n in range(1, 6))))
    for view in ("flagged_posts", "findings", "evidence", "labels", "all_analyses"):
        assert ask(engine, f"SELECT count(DISTINCT post_id) FROM {view}") == [("1",)]
    assert ask(engine, "SELECT DISTINCT posted_at::time FROM posts WHERE author IS NULL") == [("00:00:00",)]

    new = [post(7, True, author=gone), post(9, True), post(1, True, author="under another key")]
    assert save_verdicts(engine, posts + new, audit_rate=1) == []
    save_set_aside(engine, [SetAside("prozac", "M.3.A.001", "It was cut.")])
    assert everything(engine) == erased
    assert ask(engine, COUNTS) == counts
    assert total(engine).prevalences["disorder"].unanswered == 5


@pytest.mark.parametrize(
    ("name", "said"), [("some one", "not a PTT user id"), ("", "not a"), ("someone77", KEY_FILE)]
)
def test_what_cannot_be_matched_is_refused(tmp_path, name, said):
    with pytest.raises(MhlError, match=said):
        forgetting.digest_of(name, tmp_path)


@pytest.fixture
def ptt(engine):
    site = FakePtt()
    site.posts = site.add_posts("prozac", 4)
    save_verdicts(engine, [post(0, True, id=article_id) for article_id in site.posts], audit_rate=1)
    with site.serve() as url:
        upkeep = Upkeep(engine, url, 0, recheck=timedelta(days=7), retention=timedelta(days=30))

        def round_after(time):
            execute(engine, f"UPDATE mhl_store.texts SET checked_at = checked_at - interval '{time}'")
            upkeep.make_round(threading.Event())

        site.round_after = round_after
        yield site


def test_a_deleted_post_loses_its_text_at_the_second_look_and_keeps_its_label(engine, ptt):
    label_truly(engine)
    before = total(engine)
    ptt.delete("prozac", ptt.posts[0])
    ptt.round_after("6 days")
    assert not ptt.requests
    ptt.round_after("2 days")
    ptt.round_after("10 minutes")
    assert kept_ids(engine) == set(ptt.posts)
    ptt.round_after("1 hour")
    assert kept_ids(engine) == set(ptt.posts[1:])
    assert ask(engine, "SELECT removed FROM posts WHERE removed IS NOT NULL") == [("deleted",)]
    assert total(engine) == before


@pytest.mark.parametrize(
    ("where", "fault"),
    [
        ("/", "404"),
        ("/bbs/prozac/M.", "404"),
        ("/", "500"),
        ("first", "challenge-404"),
        ("first", "new-layout"),
    ],
)
def test_an_outage_is_not_a_deletion(engine, ptt, where, fault):
    ptt.broken[ptt.posts[0] if where == "first" else where] = fault
    for _ in range(3):
        ptt.round_after("8 days")
    assert ptt.requests
    assert kept_ids(engine) == set(ptt.posts)


def test_retention_drops_old_text_for_good_and_keeps_the_counts(engine, ptt):
    counts = ask(engine, COUNTS)
    execute(engine, "UPDATE mhl_store.posts SET stored_at = now() - post_id * interval '11 days'")
    ptt.round_after("1 minute")
    save_verdicts(engine, [post(0, True, id=article_id) for article_id in ptt.posts], audit_rate=1)
    assert kept_ids(engine) == set(ptt.posts[:2])
    assert ask(engine, "SELECT count(*), count(content), count(disorder_evidence) FROM flagged_posts") == [
        ("4", "2", "2")
    ]
    assert ask(engine, COUNTS) == counts


@pytest.fixture
def backup(engine, tmp_path):
    load_key(tmp_path)
    posts = [post(n, True, content="反斜線\\.\n\\N\t😀 和其他的字", author=f"{n:016x}") for n in range(3)]
    save_verdicts(engine, posts, audit_rate=1)
    save_progress(engine, Harvest("prozac", position="7"))
    label_truly(engine)
    backups.back_up(engine, tmp_path, tmp_path / "backup.zip")
    return tmp_path / "backup.zip"


def test_a_backup_is_private_and_restores_everything_with_the_key(
    backup, engine, database_url, new_database, tmp_path
):
    out, home, url = tmp_path / "made.zip", tmp_path / "new", new_database()
    mhl("backup", "--out", out, env={"MHL_DATABASE_URL": database_url, "MHL_HOME": tmp_path})
    own_key = load_key(home)
    mhl("restore", out, env={"MHL_DATABASE_URL": url, "MHL_HOME": home})
    assert [path.stat().st_mode & 0o077 for path in (out, home / KEY_FILE)] == [0, 0]
    assert load_key(home) == load_key(tmp_path)
    assert [path.read_text().strip() for path in home.glob("*.before-*")] == [own_key.hex()]
    with open_database(url, home) as restored:
        assert everything(restored) == everything(engine)
        assert rows(restored, KEYS_AND_INDEXES) == rows(engine, KEYS_AND_INDEXES)
        assert load_positions(restored) == {"prozac": "7"}
        assert save_verdicts(restored, [post(9, True)], audit_rate=1) == []
        assert len(label_truly(restored)) == 1
        assert ask(restored, "SELECT count(*) FROM flagged_posts") == [("4",)]


def test_restoring_destroys_nothing_unasked_or_from_a_bad_file(backup, engine, tmp_path):
    save_verdicts(engine, [post(9, True)], audit_rate=1)
    before = everything(engine)
    with pytest.raises(MhlError, match="--replace"):
        backups.restore(engine, tmp_path, backup, replace=False)
    with BoardLocks(engine) as monitor, pytest.raises(MhlError, match="Stop it"):
        monitor.claim(["prozac"])
        backups.restore(engine, tmp_path, backup, replace=True)
    with zipfile.ZipFile(backup) as whole, zipfile.ZipFile(tmp_path / "part.zip", "w") as part:
        for name in whole.namelist()[:-1]:
            part.writestr(name, whole.read(name))
    (tmp_path / "cut.zip").write_bytes(backup.read_bytes()[:500])
    for name in ("part.zip", "cut.zip"):
        with pytest.raises(MhlError, match="damaged"):
            backups.restore(engine, tmp_path, tmp_path / name, replace=True)
    assert everything(engine) == before


def test_what_the_store_or_the_home_knows_was_forgotten_stays_so(backup, engine, tmp_path):
    with transaction(engine) as connection:
        removal.forget(connection, [removal.author_digest(f"{0:016x}")])
    forgetting.add_to_ledger(tmp_path, [removal.article_digest("prozac", "M.1.A.001")])
    assert backups.restore(engine, tmp_path, backup, replace=True) == 2
    assert kept_ids(engine) == {"M.2.A.001"}


@pytest.mark.parametrize(("command", "status"), [(("upkeep",), 0), (("watch", "nowhere"), 1)])
def test_commands_apply_the_retention_setting_even_if_the_crawl_fails(engine, database_url, command, status):
    save_verdicts(engine, [post(1, True)], audit_rate=1)
    execute(engine, "UPDATE mhl_store.posts SET stored_at = now() - interval '3 days'")
    with FakePtt().serve() as url:
        env = site_env(url, MHL_DATABASE_URL=database_url, MHL_RETENTION_DAYS=2)
        mhl(*command, "--once", env=env, status=status)
    assert not kept_ids(engine)
