"""`mhl watch` under kill -9, on a site that fails and changes. The suite and the benchmark share this."""

import itertools
import random
import subprocess
import time
from datetime import datetime

from corpus.posts import TAIPEI
from store.database import open_database
from tests.fake_ptt import FakePtt
from tests.test_store.helpers import mhl, rows, start_mhl, wait_until

BOARDS = ("prozac", "WomenTalk")
DISTRESS = "我去年確診憂鬱症，每天都很痛苦，一直哭，好想消失。上週去看了身心科，醫生開了藥。"
LUNCH = "今天中午吃了牛肉麵，湯頭不錯，推薦給大家。"


def days_ago(days):
    return f"{datetime.fromtimestamp(time.time() - days * 86_400, TAIPEI):%Y-%m-%d}"


def site_env(url, **more):
    return {"MHL_PTT_URL": url, "MHL_REQUEST_INTERVAL": 0, "MHL_POLL_INTERVAL": 0.05} | more


def stored_posts(engine):
    return rows(engine, "SELECT board, article_id FROM mhl_store.posts")


def watch_through_kills(home, *, kills, posts, seed, pages=()):
    """Kill the monitor so many times, let it finish, and count the faults. `pages` are saved articles."""
    dice = random.Random(seed)
    ptt = FakePtt(seed)
    ptt.fault_rate = 0.1
    fields = itertools.cycle([{"html": page} for page in pages] or [{"body": DISTRESS}, {"body": LUNCH}])
    for number in range(posts):
        ptt.add(BOARDS[number % 2], at=time.time() - 60 * (posts - number), **next(fields))
    ever_posted = {(board, article) for board in BOARDS for article in ptt.ids(board)}

    def change_the_site():
        board = dice.choice(BOARDS)
        ever_posted.update((board, ptt.add(board, **next(fields))) for _ in range(3))
        for placeholder in (True, False):
            ptt.delete(board, dice.choice(ptt.ids(board)), placeholder=placeholder)
        ptt.expire(board, oldest=dice.randrange(2))

    arguments = "watch", *BOARDS, "--since", days_ago(30)
    with ptt.serve() as url:
        env = site_env(url, MHL_HOME=home)
        for number in range(kills):
            with start_mhl(*arguments, env=env, stderr=subprocess.DEVNULL) as monitor:
                try:
                    if number % 5 == 0:  # While it starts: in initdb, perhaps, or in a migration.
                        time.sleep(dice.uniform(0.5, 2.5))
                    else:
                        _await_requests(ptt, monitor, dice.randrange(1, 3 * posts // kills))
                        change_the_site()
                        _await_requests(ptt, monitor, dice.randrange(1, 12))
                        time.sleep(dice.uniform(0, 0.05))
                    assert monitor.poll() is None, "the monitor ended by itself"
                finally:
                    monitor.kill()
        with open_database(None, home) as engine:
            before_last_run = len(stored_posts(engine))
            mhl(*arguments, "--once", env=env)
            stored = stored_posts(engine)
            [(counted,)] = rows(engine, "SELECT sum(posts)::int FROM daily_counts")
            [(partial,)] = rows(
                engine, "SELECT count(*) FROM audit_sample WHERE content IS NULL OR disorder IS NULL"
            )
    still_posted = {(board, article) for board in BOARDS for article in ptt.ids(board)}
    faults = {
        "lost": len(still_posted - set(stored)),
        "doubled": len(stored) - len(set(stored)),
        "invented": len(set(stored) - ever_posted),
        "miscounted": abs(counted - len(stored)),
        "half stored": partial,
    }
    return {"stored": len(stored), "stored before the last run": before_last_run}, faults


def _await_requests(ptt, monitor, count):
    target = len(ptt.requests) + count
    wait_until(lambda: len(ptt.requests) >= target or monitor.poll() is not None)
