"""The cluster on a real broker: `python -m benchmarks.cluster [crawl] [segment] [detect] [delay] [faults]`.

crawl    Posts a second that `mhl crawl` publishes from a loopback site, with no pause between requests.
segment  Posts a second through one Faust worker on one core. The target is 2,000.
detect   Posts a second through one detector, and the share that Kafka and the store cost. The target is 20%.
delay    From publishing to the row, at 10 posts a second. The target for the 99th percentile is one second.
faults   10,000 posts through each kind of fault three times, with none lost or doubled. Only if named.
"""

# The site is the tests', and has no annotations.
# mypy: allow-untyped-calls

import gzip
import itertools
import json
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import psutil
import psycopg

from corpus.findings import Candidate
from corpus.posts import TAIPEI, Post
from detector import folder
from detector.cascade import Cascade
from detector.screening import Screen
from store.embedded import EmbeddedServer
from stream.cluster.consumer import BATCH_POSTS
from stream.cluster.messages import candidate_record, post_record
from tests.fake_ptt import FakePtt
from tests.kafka.broker import Broker, missing_programs
from tests.shared_data import SHARED
from tests.test_cluster.fault_run import FaultRun
from tests.test_cluster.rig import Command, Rig

CRAWL_POSTS = 2_000
SEGMENT_POSTS, LEAST_SEGMENT_RATE = 40_000, 2_000
DETECT_SECONDS, MOST_DETECT_COST = 15, 0.2
DELAY_POSTS, DELAY_RATE, MOST_DELAY_SECONDS = 400, 10, 1
FAULT_POSTS, FAULT_ROUNDS, FAULT_SEED = 10_000, 3, 1
MADE_UP = (
    "今天中午吃了牛肉麵，湯頭不錯，推薦給大家。\n",
    "我去年確診憂鬱症，每天都很痛苦。上週去看了身心科。\n",
)


@dataclass(frozen=True)
class Bench:
    """What one part of the benchmark runs on."""

    rig: Rig
    broker: Broker
    server: EmbeddedServer


def texts(name: str) -> list[tuple[str, str]]:
    """Titles and contents of real posts where they are present, and otherwise made-up ones."""
    path = SHARED / "posts" / name
    if not path.exists():
        print(f"(There is no {name}, so these posts are made up.)")
        return [("", text * repeats) for repeats in range(1, 30) for text in MADE_UP]
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        return [(row["title"], row["content"]) for row in map(json.loads, lines)]


def posts(name: str) -> Iterator[Post]:
    now = datetime.now(TAIPEI)
    for number, (title, content) in enumerate(itertools.cycle(texts(name))):
        yield Post(f"M.{number}", content, title, "bench", f"{number:016x}", now - timedelta(minutes=number))


def _rate(rig: Rig, command: Command, total: int) -> float:
    """Posts a second from the end of the first batch, which leaves out the start of the process."""
    rig.wait_for_log("Ready.", command)
    done = first = rig.wait_until(lambda: command.metric("mhl_posts_total"))
    start, pause = time.perf_counter(), 1.0
    while done < total:
        assert command.process.poll() is None, command.log
        time.sleep(pause)
        done = command.metric("mhl_posts_total")
        rate = (done - first) / (time.perf_counter() - start)
        # Looking costs both sides time, so it is frequent only near the end.
        pause = min(2, max(0.05, (total - done) / max(rate, 1) / 2))
    return rate


def _steps(command: Command, total: int, *steps: str) -> str:
    seconds = {step: command.metric("mhl_batch_seconds_sum", step=step) for step in steps}
    return "ms a post: " + ", ".join(f"{step} {1000 * spent / total:.3f}" for step, spent in seconds.items())


def crawl(bench: Bench) -> bool:
    site, start = FakePtt(), time.time() - 60 * CRAWL_POSTS
    for number, post in enumerate(itertools.islice(posts("unlabelled.jsonl.gz"), CRAWL_POSTS)):
        site.add("bench", body=post.content, at=start + 60 * number)
    with site.serve() as url:
        since = f"{datetime.fromtimestamp(start, TAIPEI):%Y-%m-%d}"
        crawler = bench.rig.start("crawl", "bench", "--since", since, MHL_PTT_URL=url)
        print(f"crawl: {_rate(bench.rig, crawler, CRAWL_POSTS):,.0f} posts a second")
    return True


def segment(bench: Bench) -> bool:
    rig = bench.rig
    rig.publish(itertools.islice(posts("unlabelled.jsonl.gz"), SEGMENT_POSTS))
    worker = rig.start("segment")
    process = psutil.Process(worker.process.pid)
    if sys.platform == "linux":
        process.cpu_affinity([max(os.sched_getaffinity(0))])
    rate = _rate(rig, worker, SEGMENT_POSTS)
    print(f"segment: {rate:,.0f} posts a second on one core, in {process.memory_info().rss / 1e6:.0f} MB")
    print(" ", _steps(worker, SEGMENT_POSTS, "segment", "publish"))
    return rate >= LEAST_SEGMENT_RATE


def detect(bench: Bench) -> bool:
    rig, model = bench.rig, folder.load(None)
    screen, cascade, mix = Screen(model), Cascade(model, "cpu"), posts("dev.jsonl")
    cascade(screen(list(itertools.islice(mix, 50))))
    candidates: list[Candidate] = []
    seconds = 0.0
    while seconds < DETECT_SECONDS:
        candidates += (batch := screen(list(itertools.islice(mix, BATCH_POSTS))))
        start = time.perf_counter()
        cascade(batch)
        seconds += time.perf_counter() - start
    alone = len(candidates) / seconds

    rig.send(*(candidate_record(rig.cluster.candidates, each, model.name) for each in candidates))
    detector = rig.start("detect", MHL_THREADS="", MHL_ANALYSE="none")
    rate = _rate(rig, detector, len(candidates))
    cost = 1 - rate / alone
    print(
        f"detect: {rate:,.0f} posts a second, against {alone:,.0f} alone: Kafka and the store cost {cost:.0%}"
    )
    print(" ", _steps(detector, len(candidates), "detect", "store", "commit"))
    return cost < MOST_DETECT_COST


def _arrivals(database_url: str, count: int) -> dict[str, float]:
    """When each row could first be seen."""
    seen: dict[str, float] = {}
    deadline = time.perf_counter() + count / DELAY_RATE + 60
    with psycopg.connect(database_url, autocommit=True) as connection:
        while len(seen) < count and time.perf_counter() < deadline:
            for (article_id,) in connection.execute("SELECT article_id FROM mhl_store.posts").fetchall():
                seen.setdefault(article_id, time.perf_counter())
            time.sleep(0.01)
    return seen


def delay(bench: Bench) -> bool:
    rig = bench.rig
    warm_up, *timed = itertools.islice(posts("dev.jsonl"), DELAY_POSTS + 1)
    rig.start("segment")
    rig.start("detect", MHL_THREADS="")
    rig.publish([warm_up])
    rig.wait_until(rig.count)
    sent = {}
    with rig.publisher() as publisher, ThreadPoolExecutor() as pool:
        arrivals = pool.submit(_arrivals, rig.database_url, DELAY_POSTS + 1)
        start = time.perf_counter()
        for number, post in enumerate(timed):
            sent[post.id] = start + number / DELAY_RATE
            time.sleep(max(0, sent[post.id] - time.perf_counter()))
            publisher.publish([post_record(rig.cluster.posts, post)])
    delays = [arrivals.result()[post_id] - moment for post_id, moment in sent.items()]
    median, worst, p99 = statistics.median(delays), max(delays), statistics.quantiles(delays, n=100)[-1]
    print(f"delay: median {median:.3f} s, 99th percentile {p99:.3f} s, worst {worst:.3f} s")
    return p99 < MOST_DELAY_SECONDS


def faults(bench: Bench) -> bool:
    start = time.perf_counter()
    contents = (post.content for post in posts("unlabelled.jsonl.gz"))
    run = FaultRun(bench.rig, bench.broker, bench.server, contents, FAULT_SEED)
    outcome = run.run(FAULT_POSTS, rounds=FAULT_ROUNDS, at_a_time=1)
    print(
        f"faults: {outcome.served:,} posts through {len(outcome.faults)} faults in "
        f"{time.perf_counter() - start:.0f} s: {outcome.lost} lost, {outcome.doubled} doubled; "
        f"{outcome.set_aside} set aside, of {outcome.poisoned} poison messages"
    )
    return not outcome.lost and not outcome.doubled and outcome.set_aside == outcome.poisoned


def main() -> None:
    parts = {part.__name__: part for part in (crawl, segment, detect, delay, faults)}
    if not set(names := sys.argv[1:] or list(parts)[:-1]) <= set(parts):
        sys.exit(__doc__)
    if missing := missing_programs():
        print(f"The cluster is not measured: Kafka needs {' and '.join(missing)}.")
        return
    failed = []
    with tempfile.TemporaryDirectory() as scratch, Broker(Path(scratch, "kafka")) as broker:
        for name in names:
            with EmbeddedServer(home := Path(tempfile.mkdtemp(dir=scratch))) as server:
                url = server.url.set(drivername="postgresql").render_as_string(hide_password=False)
                with Rig(broker.address, url, home) as rig:
                    rig.run("migrate")
                    if not parts[name](Bench(rig, broker, server)):
                        failed.append(name)
    sys.exit(f"Missed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
