"""A row of a user's file, treated as the crawler treats a post."""

import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import takewhile

import msgspec

from corpus import cells
from corpus.files import Record
from corpus.findings import Passage
from corpus.posts import Post
from corpus.privacy import mask, pseudonym
from crawler.characters import printable
from crawler.people import People
from detector.folder import Aspect
from mhl.forgetting import PSEUDONYM
from mhl.inputs import article_of
from store.labels import MOST_PASSAGES, Label
from training.labels import read_label

NO_BOARD = "imported"


def protect(record: Record, aspects: Sequence[Aspect], key: bytes) -> tuple[Post, dict[str, Label]]:
    """The post with a pseudonym and masks, and its labels with their evidence moved to match."""
    post, signed = record.post, printable(cells.text(record.fields["author"], "author")).strip()
    user_id = re.split(r"[\s(（]", signed, maxsplit=1)[0]
    people = _people_in(record, user_id, signed)

    def hide(text: str) -> str:
        return people.hide(mask(text))

    # A pseudonym, as a page or an export has it, is longer than any user id.
    author = user_id if re.fullmatch(PSEUDONYM, user_id) else pseudonym(key, user_id)
    safe = replace(post, title=hide(post.title), content=hide(post.content), author=author)
    labels = {}
    for aspect in aspects:
        if label := read_label(record, aspect):
            evidence = tuple(_moved(each, post, safe, hide) for each in label.evidence[:MOST_PASSAGES])
            kept = tuple(each for each in evidence if each.start < each.end)
            labels[aspect.name] = Label(label.positive, kept, label.borderline)
    return _identified(safe, record), labels


def _people_in(record: Record, user_id: str, signed: str) -> People:
    """The author, and those whom the row names in the parts that the reader has dropped."""
    people = People()
    people.add(user_id)
    raw = cells.text(record.fields["content"], "content")
    people.learn([f"作者: {signed.replace('（', '(').replace('）', ')')}", raw])
    pushes = record.fields["messages"]
    for push in pushes if isinstance(pushes, list) else ():
        if isinstance(push, dict) and push.get("push_userid"):
            people.add(str(push["push_userid"]).strip())
    return people


def _moved(passage: Passage, before: Post, after: Post, hide: Callable[[str], str]) -> Passage:
    """Find a passage after masking, by what comes before and after it. A mask that it cuts is taken whole."""
    text, hidden = getattr(before, passage.field), getattr(after, passage.field)
    if text == hidden:
        return passage
    head = _shared_start(hidden, hide(text[: passage.start]))
    tail = _shared_start(hidden[::-1], hide(text[passage.end :])[::-1])
    return Passage(passage.field, head, len(hidden) - tail)


def _shared_start(one: str, other: str) -> int:
    return sum(takewhile(bool, map(str.__eq__, one, other)))


def _identified(post: Post, record: Record) -> Post:
    """PTT's ids name one article. Any other may recur in the next file, or be a user's, so it is hashed."""
    if article := article_of(record.fields):
        return replace(post, id=article["id"], board=post.board or article["board"] or NO_BOARD)
    own = (
        [post.id]
        if record.fields.filled("id")
        else [post.author, post.posted_at and post.posted_at.timestamp()]
    )
    digest = hashlib.sha256(msgspec.json.encode([post.title, post.content, *own])).hexdigest()
    return replace(post, id=digest[:20], board=post.board or NO_BOARD)
