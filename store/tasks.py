"""The two queues: which post a coder gets next, and answering, skipping and undoing."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, Engine

from store import audit, labels, removal
from store.connection import lock, run, transaction
from store.labels import AUDIT, Label, LabelError

# A second coder gets the first draws, to compare notes early, and then a fixed share of the rest.
FIRST_DOUBLES, DOUBLE_EVERY = 20, 5

OPEN = """
    SELECT task_id, post_id, board, title, content
    FROM mhl_store.tasks JOIN mhl_store.texts USING (post_id) JOIN mhl_store.posts USING (post_id)
    WHERE (queue, coder, state) = (:queue, :coder, 'open') AND :board IN ('', board)
    ORDER BY changed_at DESC, task_id LIMIT 1
"""
ASSIGN = """
    INSERT INTO mhl_store.tasks (post_id, queue, coder, state) VALUES (:post_id, :queue, :coder, 'open')
    ON CONFLICT (post_id, queue, coder) DO UPDATE SET state = 'open', changed_at = now()
"""
# Drawn posts that want a coder: skipped or abandoned by another, due a second opinion, or short of an aspect.
WANTING = f"""
    WITH hands (post_id, draw_id, coder, counts) AS (
        SELECT post_id, draw_id, '', false FROM mhl_store.audit_draws
        UNION ALL
        SELECT post_id, NULL, coder, true FROM mhl_store.labels
        WHERE queue = 'audit' AND NOT is_ruling AND aspect = ANY (:aspects)
        GROUP BY post_id, coder HAVING count(*) = cardinality(:aspects)
        UNION ALL
        SELECT post_id, NULL, coder, state = 'open' AND changed_at > now() - interval '30 minutes'
        FROM mhl_store.tasks WHERE queue = 'audit' AND state <> 'done'
    ), wanting AS (
        SELECT post_id, max(draw_id) AS draw_id FROM hands GROUP BY post_id
        HAVING NOT bool_or(coder = :coder) AND count(*) FILTER (WHERE counts)
               < 1 + (max(draw_id) <= {FIRST_DOUBLES} OR max(draw_id) % {DOUBLE_EVERY} = 0)::int
    )
    SELECT post_id FROM wanting JOIN mhl_store.posts USING (post_id)
    WHERE draw_id IS NOT NULL AND removed IS NULL AND :board IN ('', board) ORDER BY draw_id LIMIT 1
"""
IS_FREE = """
    p.in_sample AND p.removed IS NULL AND :board IN ('', p.board)
    AND NOT EXISTS (SELECT FROM mhl_store.audit_draws d WHERE d.post_id = p.post_id)
    AND NOT EXISTS (
        SELECT FROM mhl_store.tasks t WHERE t.post_id = p.post_id AND (state <> 'skipped' OR coder = :coder)
    )
"""
UNCERTAIN = f"""
    SELECT post_id FROM (
        (SELECT post_id, score FROM mhl_store.findings JOIN mhl_store.posts p USING (post_id)
         WHERE score >= 0.5 AND {IS_FREE} ORDER BY score LIMIT 1)
        UNION ALL
        (SELECT post_id, score FROM mhl_store.findings JOIN mhl_store.posts p USING (post_id)
         WHERE score > 0 AND score < 0.5 AND {IS_FREE} ORDER BY score DESC LIMIT 1)
    ) nearest ORDER BY abs(score - 0.5) LIMIT 1
"""
# The highest keys are a random sample too, and the last that the audit would come to.
NEGATIVE = f"""
    SELECT post_id FROM mhl_store.posts p
    WHERE board = :source AND (stage = 'flagged')::int = 0 AND {IS_FREE}
    ORDER BY audit_key DESC LIMIT 1
"""
CLOSE = """
    UPDATE mhl_store.tasks SET state = :state, changed_at = now()
    WHERE (task_id, queue, coder) = (:task_id, :queue, :coder) AND state IN ('open', :state) RETURNING post_id
"""
UNDO = """
    WITH reopened AS (
        UPDATE mhl_store.tasks SET state = 'open', changed_at = now() WHERE task_id = (
            SELECT task_id FROM mhl_store.tasks JOIN mhl_store.texts USING (post_id)
            WHERE (queue, coder) = (:queue, :coder) AND state <> 'open' ORDER BY changed_at DESC LIMIT 1
        ) RETURNING post_id
    )
    DELETE FROM mhl_store.labels
    WHERE post_id IN (TABLE reopened) AND (queue, coder) = (:queue, :coder) AND NOT is_ruling
"""
PROGRESS = """
    SELECT count(*) FILTER (WHERE state = 'done'), count(*) FILTER (
        WHERE state = 'skipped'
          AND (SELECT removed IS NULL FROM mhl_store.posts p WHERE p.post_id = t.post_id)
    )
    FROM mhl_store.tasks t WHERE (queue, coder) = (:queue, :coder)
"""


@dataclass(frozen=True)
class Task:
    """A post that awaits one coder's answers. It holds nothing of the model's."""

    task_id: int
    post_id: int
    board: str
    title: str
    content: str


@dataclass(frozen=True)
class Desk:
    """One coder's place at one queue."""

    engine: Engine
    queue: str
    coder: str

    @property
    def _key(self) -> dict[str, str]:
        return {"queue": self.queue, "coder": self.coder}

    def next_task(self, aspects: Sequence[str], board: str, chance: random.Random) -> Task | None:
        """The coder's open task, or else a new one, from `board` unless that is empty."""
        with transaction(self.engine) as connection:
            lock(connection, removal.LOCK, shared=True)
            lock(connection, "tasks")
            if not (found := run(connection, OPEN, **self._key, board=board).first()):
                if self.queue == AUDIT:
                    wanting = run(connection, WANTING, coder=self.coder, board=board, aspects=list(aspects))
                    post_id = wanting.scalar() or audit.draw(connection, board, chance)
                else:
                    post_id = self._worth_learning(connection, board, chance)
                if post_id is None:
                    return None
                run(connection, ASSIGN, **self._key, post_id=post_id)
                found = run(connection, OPEN, **self._key, board=board).one()
        return Task(*found)

    def _worth_learning(self, connection: Connection, board: str, chance: random.Random) -> int | None:
        """Half the time the post that the model is least sure of, and otherwise a negative of any board."""
        sources = [row.board for row in run(connection, audit.SIZES, board=board)]
        chance.shuffle(sources)
        ways: list[tuple[str, dict[str, object]]] = [(NEGATIVE, {"source": source}) for source in sources]
        ways.insert(0 if chance.random() < 0.5 else len(ways), (UNCERTAIN, {}))
        found = (run(connection, way, coder=self.coder, board=board, **more).scalar() for way, more in ways)
        return next(filter(None, found), None)

    def answer(self, task_id: int, answers: Mapping[str, Label]) -> None:
        with transaction(self.engine) as connection:
            labels.save(connection, self._close(connection, task_id, "done"), self.queue, self.coder, answers)

    def skip(self, task_id: int) -> None:
        """Leave the post to other coders. It stays in the audit sample, as unanswered until they answer."""
        with transaction(self.engine) as connection:
            self._close(connection, task_id, "skipped")

    def _close(self, connection: Connection, task_id: int, state: str) -> int:
        lock(connection, removal.LOCK, shared=True)
        post_id = run(connection, CLOSE, **self._key, task_id=task_id, state=state).scalar()
        if post_id is None:
            raise LabelError("This post is no longer waiting for you. Go on to the next one.")
        return int(post_id)

    def undo(self) -> None:
        """Take back the last answer or skip, and make that post the next."""
        with transaction(self.engine) as connection:
            run(connection, UNDO, **self._key)

    def reopen_skipped(self) -> None:
        statement = """UPDATE mhl_store.tasks SET state = 'open', changed_at = now()
                       WHERE (queue, coder, state) = (:queue, :coder, 'skipped')"""
        with transaction(self.engine) as connection:
            run(connection, statement, **self._key)

    def progress(self) -> tuple[int, int]:
        """The numbers of posts answered, and skipped."""
        with transaction(self.engine) as connection:
            done, skipped = run(connection, PROGRESS, **self._key).one()
        return done, skipped
