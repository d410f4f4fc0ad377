"""The workbench on a million posts: `python -m benchmarks.workbench [FOLDER]`.

Each page must answer in under 300 ms, and each export stay under 300 MB. The posts are made up. Filling the
store takes minutes; a FOLDER keeps it for the next run.
"""

# The helpers are the tests', which have no annotations.
# mypy: allow-untyped-calls

import os
import random
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import requests
from sqlalchemy import Engine

from benchmarks.processes import MHL, measure
from mhl.formats import WRITERS
from mhl.workbench.links import read_links
from store import analyses, audit
from store.connection import run, transaction
from store.database import open_database
from tests.test_store.helpers import start_mhl, wait_until

POSTS = 1_000_000
LABELLED = 3000
MOST_MILLISECONDS = MOST_MEGABYTES = 300
PAGES = (
    "/",
    "/?board=board1&period=quarter",
    "/?period=week",
    "/posts",
    "/posts?board=board1&aspect=help_seeking&until=2025-03-01",
    "/posts?show=all&aspect=emotion&low=0.45&high=0.55",
    "/posts?aspect=disorder&low=0.6",
    "/posts?low=0.999",
    "/posts?label=yes",
    "/posts?label=none&before={middle}",
    "/posts?label=disputed",
    "/posts?word=憂鬱",
    "/posts?word=諮商",
    "/posts?word=龜",
    "/posts?word=查無此字&show=all",
    "/posts/{middle}",
    "/label/audit",
    "/label/improve",
    "/agreement",
    "/sql",
    "/models",
)
# Two years, under two models. A tenth are flagged, and the detector reads another tenth.
FILL = """
    SELECT setseed(0.5);
    INSERT INTO mhl_store.posts
        (board, article_id, author, posted_at, model, stage, flags, in_sample, inclusion_probability,
         audit_key)
    SELECT 'board' || mod(n / 10, {boards}), 'M.' || 1700000000 + n || '.A.000',
           left(md5(floor(60000 * who ^ 2)::text), 16),
           timestamptz '2025-01-01 00:00+08' + n * interval '730 days' / {posts},
           'model-' || n / ({posts} * 6 / 10),
           CASE mod(n, 10) WHEN 0 THEN 'flagged' WHEN 1 THEN 'detector' ELSE 'prefilter' END,
           CASE WHEN mod(n, 10) > 0 THEN '{{}}' WHEN kind < 0.3 THEN '{{disorder,help_seeking}}'
                WHEN kind < 0.5 THEN '{{disorder}}' WHEN kind < 0.7 THEN '{{disorder,emotion}}'
                ELSE '{{emotion}}'::text[] END,
           key < chance, chance, CASE WHEN key < chance THEN key END
    FROM (SELECT n, random(), random(), random(), CASE mod(n, 10) WHEN 0 THEN 1 ELSE 0.05 END
          FROM generate_series(1, {posts}) n) AS dice (n, who, kind, key, chance);
    INSERT INTO mhl_store.tallies
    SELECT board, posted_at::date, model, stage, flags, 0, count(*), count(audit_key)
    FROM mhl_store.posts GROUP BY 1, 2, 3, 4, 5;

    CREATE TEMP TABLE bodies ON COMMIT DROP AS
    SELECT n / {characters} AS body,
           string_agg(CASE mod(n, 12) WHEN 11 THEN '，' ELSE chr(19968 + (2500 * random() ^ 4)::int) END, '')
               AS words
    FROM generate_series(0, {characters} * 5000 - 1) n GROUP BY 1;
    INSERT INTO mhl_store.texts (post_id, title, content)
    SELECT post_id, left(words, 10), words || CASE WHEN random() < 0.4 THEN '憂鬱' ELSE '' END
           || CASE WHEN random() < 0.009 THEN '諮商' ELSE '' END
           || CASE WHEN random() < 1e-4 THEN '龜' ELSE '' END
    FROM mhl_store.posts JOIN bodies ON body = mod(post_id / 3, 5000) WHERE in_sample ORDER BY post_id;
    INSERT INTO mhl_store.findings
    SELECT post_id, model, aspect, aspect = ANY (flags),
           CASE WHEN stage = 'prefilter' THEN 0 ELSE (random() + (aspect = ANY (flags))::int) / 2 END
    FROM mhl_store.posts, unnest('{{disorder,emotion,help_seeking}}'::text[]) aspect
    WHERE in_sample OR stage = 'detector';
    INSERT INTO mhl_store.evidence
    SELECT post_id, model, aspect, 1, 'content', 12, 23 FROM mhl_store.findings WHERE flag;
    ANALYZE
"""
# Each flagged post has twenty sentences, two causes and a topic.
ANALYSE = """
    CREATE FUNCTION pg_temp.passage(n int) RETURNS jsonb
    RETURN jsonb_build_object('field', 'content', 'start', 15 * n, 'end', 15 * n + 14);
    CREATE FUNCTION pg_temp.feeling() RETURNS jsonb
    RETURN jsonb_build_object('valence', (2 + 4 * random())::numeric(3, 2),
                              'arousal', (3 + 4 * random())::numeric(3, 2));
    INSERT INTO mhl_store.analyses
    SELECT post_id, analyser, 'analysers', true, result
    FROM mhl_store.posts, LATERAL (
        SELECT 'affect', pg_temp.feeling() || jsonb_build_object(
            'sentences', jsonb_agg(pg_temp.feeling() || jsonb_build_object('passage', pg_temp.passage(n))))
        FROM generate_series(0, 19) n WHERE post_id > 0
        UNION ALL
        SELECT 'causes', jsonb_agg(jsonb_build_object(
            'emotion', ('{anger,disgust,fear,happiness,sadness,surprise}'::text[])[1 + floor(6 * random())],
            'clause', pg_temp.passage(n), 'cause', pg_temp.passage(n + 2)))
        FROM generate_series(0, 1) n WHERE post_id > 0
        UNION ALL
        SELECT 'questions', jsonb_build_array('topic' || mod(post_id / 10, 5))
        UNION ALL
        SELECT 'rubric', to_jsonb(1 + mod(post_id, 7))
    ) AS results (analyser, result)
    WHERE stage = 'flagged';
    ANALYZE mhl_store.analyses
"""
LABEL = """
    INSERT INTO mhl_store.labels (post_id, queue, aspect, coder, is_ruling, answer, borderline, passages)
    SELECT post_id, 'audit', aspect, coder, false,
           random() < CASE WHEN aspect = ANY (flags) THEN 0.85 ELSE 0.02 END, false, '[]'
    FROM mhl_store.audit_draws JOIN mhl_store.posts USING (post_id),
         unnest('{disorder,emotion,help_seeking}'::text[]) aspect, unnest('{owner,second}'::text[]) coder
    WHERE coder = 'owner' OR mod(draw_id, 5) = 0;
    INSERT INTO mhl_store.tasks (post_id, queue, coder, state)
    SELECT DISTINCT post_id, queue, coder, 'done' FROM mhl_store.labels
"""


def fill(engine: Engine, posts: int = POSTS, boards: int = 3, characters: int = 300) -> None:
    with transaction(engine) as connection:
        if run(connection, "SELECT EXISTS (TABLE mhl_store.posts)").scalar():
            return
        # The search index is built far sooner in one go.
        index = run(connection, "SELECT pg_get_indexdef('mhl_store.texts_by_gram'::regclass)").scalar_one()
        filling = FILL.format(posts=posts, boards=boards, characters=characters)
        connection.exec_driver_sql(f"DROP INDEX mhl_store.texts_by_gram; {filling}; {index}")
        connection.exec_driver_sql(ANALYSE)
        analyses.tally(connection, run(connection, "SELECT post_id FROM public.affect").scalars().all())
        chance = random.Random(1)
        for _ in range(min(LABELLED, posts // 20)):
            audit.draw(connection, "", chance)
        connection.exec_driver_sql(LABEL)
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.exec_driver_sql("VACUUM ANALYZE")


def _send(session: requests.Session, page: requests.Response, **form: str) -> requests.Response:
    hidden = dict(re.findall(r'name="(csrf_token|task)" value="(.*?)"', page.text))
    return session.post(page.url, hidden | form)


def time_pages(home: Path, posts: int = POSTS) -> Iterator[tuple[str, float]]:
    """Each page's milliseconds: the median of five, with a new post each time in the queues."""
    with start_mhl("serve", "--port", "0", env={"MHL_HOME": home}) as server, requests.Session() as session:
        try:
            wait_until(lambda: read_links(home))
            session.trust_env = False
            url = _send(session, session.get(read_links(home)[0])).url.rstrip("/")
            for path in PAGES:
                times = []
                for _ in range(5):
                    start = time.perf_counter()
                    (page := session.get(url + path.format(middle=posts // 2))).raise_for_status()
                    if path.startswith("/label"):
                        answers = {f"answer-{name}": "no" for name in ("disorder", "emotion", "help_seeking")}
                        start = time.perf_counter()
                        _send(session, page, action="save", **answers).raise_for_status()
                    times.append(1000 * (time.perf_counter() - start))
                yield path, statistics.median(times)
        finally:
            server.terminate()


def measure_exports(home: Path) -> bool:
    highest = 0.0
    for suffix in WRITERS:
        with tempfile.TemporaryDirectory() as folder:
            out = Path(folder, f"posts{suffix}")
            command = "export", "--out", out, "--with-text", "--with-ids"
            seconds, peak = measure(*MHL, *command, env={"MHL_HOME": home})
            size = out.stat().st_size / 1e6
            print(f"{peak:6.0f} MB of memory, {seconds:.0f} s, a file of {size:.0f} MB  export to {suffix}")
            highest = max(highest, peak)
    return highest < MOST_MEGABYTES


def main() -> None:
    for name in [name for name in os.environ if name.startswith("MHL_")]:
        del os.environ[name]
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(sys.argv[1] if sys.argv[1:] else scratch).absolute()
        with open_database(None, home) as engine:
            fill(engine)
            times = dict(time_pages(home))
            for path, milliseconds in times.items():
                print(f"{milliseconds:6.0f} ms  {path}")
            is_met = measure_exports(home) and max(times.values()) < MOST_MILLISECONDS
    sys.exit(0 if is_met else "Failed: a page is too slow, or an export too large.")


if __name__ == "__main__":
    main()
