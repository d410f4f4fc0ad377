"""The one-process monitor: `python -m benchmarks.monitor [kills] [memory] [store]`; all, if none is named.

kills   `mhl watch` is killed twenty times on a site that fails and changes, and must store each post once.
memory  `mhl watch` takes 100,000 posts from a loopback site, and must stay under 1 GB and not grow.
store   Writing a million posts, and querying them.
"""

# The site and the helpers are the tests', which have no annotations.
# mypy: allow-untyped-calls

import itertools
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

import psutil
from sqlalchemy import Engine

from corpus.findings import Verdict
from store.database import open_database
from store.writes import save_verdicts
from tests.fake_ptt import FakePtt
from tests.shared_data import SHARED
from tests.test_monitor import ordeals
from tests.test_store import helpers

KILLS = 20
MEMORY_POSTS = 100_000
MOST_MEGABYTES = 1000
MOST_GROWTH_MEGABYTES = 20
STORE_POSTS = 1_000_000
QUERIES = (
    "SELECT count(*) FROM posts",
    "SELECT board, sum(posts), sum(flagged) FROM daily_counts GROUP BY board",
    "SELECT board, avg(disorder::int) FROM posts GROUP BY board",
    "SELECT * FROM flagged_posts ORDER BY posted_at DESC LIMIT 50",
    "SELECT count(*) FROM flagged_posts WHERE disorder AND NOT help_seeking",
    "SELECT count(*) FROM flagged_posts WHERE content LIKE '%諮商%'",
    "SELECT sum(1 / inclusion_probability) FROM audit_sample",
)


def bodies() -> list[str]:
    """Real posts where they are present, and otherwise made-up ones of about the same length."""
    path = SHARED / "posts" / "train.jsonl"
    if not path.exists():
        return [text * repeats for text in (ordeals.DISTRESS, ordeals.LUNCH) for repeats in range(1, 30)]
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line)["content"] for line in lines]


def kills(home: Path) -> bool:
    pages = [path.read_bytes() for path in sorted(SHARED.glob("ptt/pages/articles/*.html"))]
    counts, faults = ordeals.watch_through_kills(home, kills=KILLS, posts=600, seed=1, pages=pages)
    print(f"{KILLS} kills, {len(pages)} real pages:", counts | faults)
    return not any(faults.values())


def memory(home: Path) -> bool:
    ptt = FakePtt()
    now = time.time()
    for number, body in zip(range(MEMORY_POSTS), itertools.cycle(bodies()), strict=False):
        ptt.add(ordeals.BOARDS[number % 2], body=body, at=now - 10 * (MEMORY_POSTS - number))
    samples = []
    with ptt.serve() as url:
        arguments = "watch", *ordeals.BOARDS, "--since", ordeals.days_ago(30), "--once"
        env = ordeals.site_env(url, MHL_HOME=home)
        with helpers.start_mhl(*arguments, env=env, stderr=subprocess.DEVNULL) as monitor:
            process = psutil.Process(monitor.pid)
            while monitor.poll() is None:
                samples.append((len(ptt.requests), process.memory_info().rss / 1e6))
                time.sleep(0.5)
    with open_database(None, home) as engine:
        stored = len(ordeals.stored_posts(engine))
    fifths = [
        statistics.median(size for _, size in group)
        for _, group in itertools.groupby(samples, lambda sample: min(4, 5 * sample[0] // len(ptt.requests)))
    ]
    peak = max(size for _, size in samples)
    print(f"{stored:,} posts at {stored / (time.time() - now):.0f} a second; peak {peak:.0f} MB")
    print("median MB in each fifth of the run:", *(f"{size:.0f}" for size in fifths))
    # The first fifth is the runtime's warming up.
    return stored == MEMORY_POSTS and peak < MOST_MEGABYTES and fifths[-1] - fifths[1] < MOST_GROWTH_MEGABYTES


def _verdicts() -> Iterator[Verdict]:
    """A tenth are flagged, and the detector reads another tenth."""
    stages = itertools.cycle(["flagged", "detector", *["prefilter"] * 8])
    texts = itertools.cycle(helpers.WORDS + body for body in bodies())
    for number in itertools.count():
        posted_at = helpers.NOON + timedelta(minutes=number)
        board = f"board{number % 3}"
        yield helpers.verdict(number, next(stages), board=board, content=next(texts), posted_at=posted_at)


def _write(engine: Engine, verdicts: Iterator[Verdict], posts: int, size: int) -> None:
    seconds = 0.0
    for _ in range(posts // size):
        batch = list(itertools.islice(verdicts, size))
        start = time.perf_counter()
        save_verdicts(engine, batch, audit_rate=0.05)
        seconds += time.perf_counter() - start
    print(f"{posts:,} posts in batches of {size}: {posts / seconds:,.0f} a second")


def store(home: Path) -> bool:
    verdicts = _verdicts()
    with open_database(None, home) as engine:
        _write(engine, verdicts, STORE_POSTS, 1000)
        for size in (10, 100):
            _write(engine, verdicts, 200 * size, size)
        for query in QUERIES:
            seconds = []
            for _ in range(3):
                start = time.perf_counter()
                helpers.ask(engine, query)
                seconds.append(time.perf_counter() - start)
            print(f"{1000 * statistics.median(seconds):6.0f} ms  {query}")
    return True


def main() -> None:
    parts = {part.__name__: part for part in (kills, memory, store)}
    if not set(names := sys.argv[1:] or list(parts)) <= set(parts):
        sys.exit(__doc__)
    failed = []
    for name in names:
        with tempfile.TemporaryDirectory() as home:
            if not parts[name](Path(home)):
                failed.append(name)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
