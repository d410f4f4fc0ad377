"""Taking a lab's own posts and labels into the store."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from sqlalchemy import Engine

from corpus.files import Record, Report
from corpus.posts import Post, SetAside
from corpus.rows import BadRowError
from detector.folder import Aspect
from detector.scanning import batches
from mhl.protection import protect
from store import imports, writes
from store.labels import Label
from stream.stages import Stages


@dataclass(frozen=True)
class _Item:
    place: str
    post: Post
    labels: dict[str, Label]


@dataclass(frozen=True)
class Importer:
    """Stores records. `totals` counts them as new, known or left out, and as flagged and labelled.

    Only an archive's posts enter the counts: a file does not show whether somebody chose its posts.
    """

    engine: Engine
    stages: Stages
    aspects: Sequence[Aspect]
    key: bytes
    report: Report
    is_archive: bool
    audit_rate: float
    totals: Counter[str] = field(default_factory=Counter)

    def take(self, records: Iterable[Record]) -> None:
        for batch in batches(self._protected(records), lambda item: item.post):
            places = {(item.post.board, item.post.id): item.place for item in batch}
            for failed in self._store(batch):
                self.report(BadRowError(f"{places[failed.board, failed.id]}: {failed.reason}"))

    def _protected(self, records: Iterable[Record]) -> Iterator[_Item]:
        # PTT's boards ignore case, and an article under two spellings would be counted twice.
        boards = {board.lower(): board for board in imports.counted_boards(self.engine)}
        for record in records:
            try:
                post, labels = protect(record, self.aspects, self.key)
            except BadRowError as error:
                self.report(BadRowError(f"{record.place}: {error}"))
                continue
            if self.is_archive:
                post = replace(post, board=boards.setdefault(post.board.lower(), post.board))
            yield _Item(record.place, post, labels)

    def _store(self, batch: list[_Item]) -> list[SetAside]:
        judged, failed = self.stages.judge([item.post for item in batch])
        verdicts = {}
        for verdict in judged:
            if fault := writes.find_fault(verdict):
                failed.append(SetAside(verdict.post.board, verdict.post.id, f"It cannot be stored: {fault}."))
            else:
                verdicts[verdict.post] = verdict
        sound = [(verdicts[item.post], item.labels) for item in batch if item.post in verdicts]
        posts, are_chosen = list(verdicts), not self.is_archive
        before = imports.count_stored(self.engine, posts, are_chosen=are_chosen)
        if self.is_archive:
            failed += writes.save_verdicts(self.engine, verdicts.values(), audit_rate=self.audit_rate)
        failed += imports.save_chosen(self.engine, [each for each in sound if are_chosen or each[1]])
        after = imports.count_stored(self.engine, posts, are_chosen=are_chosen)
        left_out = len({(post.board, post.id) for post in posts}) - after
        self.totals.update(
            new=after - before,
            known=len(sound) - (after - before) - left_out,
            left_out=left_out,
            flagged=sum(verdict.stage == "flagged" for verdict, _ in sound),
            labelled=sum(bool(labels) for _, labels in sound),
        )
        return failed
