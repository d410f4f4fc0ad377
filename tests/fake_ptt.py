"""A PTT on loopback whose boards change, whose pages go stale and whose requests fail. Its text is made up.

    ptt = FakePtt(seed=1)
    ids = ptt.add_posts("prozac", 100)             # a minute apart, ending now; makes the board
    ptt.add("prozac", title="…", body="…")         # one post, now; or html=b"…" to serve a saved page
    ptt.delete("prozac", ids[3])                   # leaves a placeholder row, unless placeholder=False
    ptt.expire("prozac", oldest=10)                # drops placeholders and old posts: page numbers shift
    ptt.pin("prozac", ids[50])
    ptt.fault_rate = 0.2                           # of ptt.faults, which starts as QUICK_FAULTS
    ptt.broken["/bbs/prozac/"] = "500"             # every path that holds this text gets this fault
    ptt.cache_seconds = 2                          # of numbered pages; index.html keeps a fifth of it
    ptt.robots = "User-agent: *\\nDisallow: /"      # None is a 404
    with ptt.serve() as url:                       # MHL_PTT_URL
        ...
    ptt.ids("prozac")                              # what a crawler should have, oldest first
    ptt.requests                                   # Request(time, path, status, agent)

Every board is behind the over-18 gate. All of this may be changed while the site is being served.
A crawler with no position starts at the newest 20 posts: give it `since` to have them all.
"""

import random
import threading
import time
from typing import NamedTuple

from crawler.addresses import ARTICLE_PATH, INDEX_PATH, time_of
from mhl.demo import pages
from mhl.demo.pages import Article
from mhl.demo.server import NOT_FOUND, Reply, ServedBoard, look_up, serve

CHALLENGE = pages.page(
    "Just a moment...", "<script>window._cf_chl_opt={}</script>Enable JavaScript to continue"
)
GATE = pages.page(
    "批踢踢實業坊", '<div class="bbs-content"><div class="over18-notice">滿十八歲方可瀏覽</div></div>'
)
FIXED_FAULTS = {
    "429": Reply(429, b"Too Many Requests", {"Retry-After": "0"}),
    "500": Reply(500, pages.notice_page("500 - Internal Server Error / Server Too Busy.")),
    "522": Reply(522, pages.page("522: Connection timed out", '<div id="cf-error-details"></div>')),
    "challenge-200": Reply(200, CHALLENGE),
    "challenge-403": Reply(403, CHALLENGE),
    "challenge-404": Reply(404, CHALLENGE),
    "gate": Reply(200, GATE),
    "404": NOT_FOUND,
    "new-layout": Reply(200, pages.page("批踢踢實業坊", "<main>改版了</main>")),
}
QUICK_FAULTS = ("429", "500", "522", "challenge-200", "challenge-403", "cut", "cut-quietly")
"""Add "time-out" for a request that hangs for `hang_seconds` and then breaks off."""


class Request(NamedTuple):
    time: float
    path: str
    status: int
    agent: str


class FakePtt:
    def __init__(self, seed=0, now=time.time):
        self.boards = {}
        self.requests = []
        self.fault_rate = 0.0
        self.faults = QUICK_FAULTS
        self.broken = {}
        self.hang_seconds = 1.0
        self.cache_seconds = 0.0
        self.robots = None
        self._now = now
        self._random = random.Random(seed)
        self._cache = {}
        self._lock = threading.RLock()

    def board(self, name):
        return self.boards.setdefault(name.lower(), ServedBoard(name))

    def add(self, board, *, title="[閒聊] 午餐", body="今天吃了牛肉麵。", at=None, article_id=None, **fields):
        """Post at Unix time `at`, or now, and return the id. `fields` are those of `Article`."""
        with self._lock:
            served = self.board(board)
            seconds = int(self._now() if at is None else at)
            while article_id is None or article_id in served.articles:
                article_id = f"M.{seconds}.A.{self._random.randrange(4096):03X}"
            served.add(Article(article_id, title, body, **{"author": "writer01", **fields}))
            return article_id

    def add_posts(self, board, count, *, gap=60, **fields):
        """Add posts `gap` seconds apart that end now, or that follow the last post if that is later."""
        with self._lock:
            last = next((time_of(row.id) for row in reversed(self.board(board).rows) if row), 0)
            first = max(self._now() - gap * (count - 1), last + 1)
            return [self.add(board, at=first + gap * number, **fields) for number in range(count)]

    def delete(self, board, article_id, *, placeholder=True):
        with self._lock:
            served = self.board(board)
            row = served.rows.index(served.articles.pop(article_id))
            served.rows[row : row + 1] = [None] if placeholder else []

    def expire(self, board, oldest=0):
        with self._lock:
            served = self.board(board)
            rows = [row for row in served.rows if row]
            for row in rows[:oldest]:
                served.articles.pop(row.id, None)
            served.rows = rows[oldest:]

    def pin(self, board, article_id):
        self.board(board).pinned.append(self.board(board).articles[article_id])

    def ids(self, board):
        with self._lock:
            return list(self.board(board).articles)

    def fetched_articles(self):
        """The id in each request for an article, in order."""
        return [match["id"] for request in self.requests if (match := ARTICLE_PATH.fullmatch(request.path))]

    def serve(self):
        return serve(self.answer)

    def answer(self, path, headers):
        with self._lock:
            fault = next((fault for part, fault in list(self.broken.items()) if part in path), None)
            if fault is None and self._random.random() < self.fault_rate:
                fault = self._random.choice(self.faults)
            reply = _spoil(self._page(path, headers), fault)
            self.requests.append(Request(self._now(), path, reply.status, headers.get("User-Agent")))
        if fault == "time-out":
            time.sleep(self.hang_seconds)
        return reply

    def _page(self, path, headers):
        if path == "/robots.txt":
            return NOT_FOUND if self.robots is None else Reply(200, self.robots.encode())
        if headers.get("Cookie") != "over18=1":
            return Reply(302, b"", {"Location": f"/ask/over18?from={path}"})
        expires, reply = self._cache.get(path.lower(), (0, None))
        if self._now() >= expires:
            reply = look_up(self.boards, path)
            if self.cache_seconds and reply.status == 200 and (index := INDEX_PATH.fullmatch(path)):
                life = self.cache_seconds if index["number"] else self.cache_seconds / 5
                self._cache[path.lower()] = self._now() + life, reply
        return reply


def _spoil(reply, fault):
    if fault is None:
        return reply
    if fault in FIXED_FAULTS:
        return FIXED_FAULTS[fault]
    if fault == "cut-quietly" and reply.body.startswith(b"<"):
        return Reply(reply.status, reply.body[: len(reply.body) // 2])
    assert fault in ("cut", "cut-quietly", "time-out"), fault
    return Reply(200, reply.body[: len(reply.body) // 2], {"Content-Length": str(len(reply.body) + 1)})
