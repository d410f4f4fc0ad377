"""What travels on the topics: JSON with a version, under the key `board/id`.

A reader ignores fields that it does not know, so adding one needs no new version.
"""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, NamedTuple, TypeVar

import msgspec

from corpus.findings import Candidate
from corpus.posts import MAX_POST_CHARACTERS, Post, SetAside
from store.tables import MAX_NAME_CHARACTERS

VERSION = 1
MAX_MESSAGE_BYTES = 4 * 2**20
"""Room for the longest post with every character escaped, and for its passages."""

_DEAD_HEADER = "mhl-dead-letter"
# The one error in which msgspec repeats a string from the message.
_QUOTED_VALUE = re.compile(r"^Invalid enum value .*(?= - at `\$)", re.DOTALL)
_KEY = re.compile(rb"([\w.-]{1,64})/([\w.-]{1,128})")


class Record(NamedTuple):
    """A message as Kafka holds it."""

    topic: str
    key: bytes | None
    value: bytes | None
    headers: tuple[tuple[str, bytes], ...] = ()


class BadMessageError(Exception):
    """A message cannot be used. The reason holds none of its text."""


class _Versioned(msgspec.Struct, frozen=True):
    version: Annotated[int, msgspec.Meta(ge=1)]


class PostMessage(_Versioned, frozen=True):
    """A message of the posts topic."""

    post: Post

    def __post_init__(self) -> None:
        _check(self.post)


class CandidateMessage(_Versioned, frozen=True):
    """A message of the candidates topic, with the name of the model whose prefilter made it."""

    model: str
    candidate: Candidate

    def __post_init__(self) -> None:
        post = self.candidate.post
        _check(post)
        for passage in self.candidate.passages:
            if not 0 <= passage.start <= passage.end <= len(getattr(post, passage.field)):
                raise ValueError("a passage lies outside its post")
        if self.candidate.aspects and not self.candidate.passages:
            raise ValueError("it has aspects but no passage to read")


def _check(post: Post) -> None:
    if not post.id or max(len(post.board), len(post.id)) > MAX_NAME_CHARACTERS:
        raise ValueError("the post's id is missing, or it or the board's name is too long")
    if max(len(post.title), len(post.content)) > MAX_POST_CHARACTERS:
        raise ValueError(f"the post is longer than {MAX_POST_CHARACTERS:,} characters")


Message = TypeVar("Message", bound=_Versioned)


def decode(value: bytes | None, kind: type[Message]) -> Message:
    if not value:
        raise BadMessageError("Its message is empty.")
    try:
        # The version comes first, since a newer message may have any shape.
        version = msgspec.json.decode(value, type=_Versioned).version
        if version > VERSION:
            raise BadMessageError(
                f"Its message has version {version}, and this mhl reads {VERSION}. Upgrade mhl."
            )
        return msgspec.json.decode(value, type=kind)
    except msgspec.DecodeError as error:
        problem = _QUOTED_VALUE.sub("Invalid value", str(error))
        raise BadMessageError(f"Its message is malformed: {problem}.") from error
    except (UnicodeError, RecursionError) as error:
        raise BadMessageError(f"Its message is malformed: {type(error).__name__}.") from error


def post_record(topic: str, post: Post) -> Record:
    return Record(topic, key_of(post), msgspec.json.encode({"version": VERSION, "post": post}))


def candidate_record(topic: str, candidate: Candidate, model: str) -> Record:
    message = {"version": VERSION, "model": model, "candidate": candidate}
    return Record(topic, key_of(candidate.post), msgspec.json.encode(message))


def key_of(post: Post | SetAside) -> bytes:
    return f"{post.board}/{post.id}".encode()


class _DeadHeader(_Versioned, frozen=True):
    topic: str
    set_aside: SetAside


@dataclass(frozen=True, slots=True)
class DeadLetter:
    """A message that could not be processed, byte for byte, and why. A replay needs its value."""

    original: Record
    set_aside: SetAside

    @classmethod
    def of(cls, record: Record, reason: str) -> "DeadLetter":
        """For a message whose post is known by its key at best."""
        if match := _KEY.fullmatch(record.key or b""):
            return cls(record, SetAside(match[1].decode(), match[2].decode(), reason))
        # A stranger's key may be any text, so it is never shown.
        digest = hashlib.sha256(record.value or b"").hexdigest()[:16]
        return cls(record, SetAside("", f"message-{digest}", reason))

    @classmethod
    def for_expired(cls, topic: str, partition: int, first_kept: int, count: int) -> "DeadLetter":
        reason = (
            f"Up to {count:,} messages of {topic} expired unread. Their posts may be missing from the store."
        )
        return cls(
            Record(topic, None, None), SetAside("", f"expired-{topic}-{partition}-{first_kept}", reason)
        )

    @classmethod
    def read(cls, record: Record) -> "DeadLetter":
        try:
            header = decode(dict(record.headers).get(_DEAD_HEADER), _DeadHeader)
        except BadMessageError:
            return cls.of(record, "It is not a dead letter that this version of mhl can read.")
        return cls(Record(header.topic, record.key, record.value), header.set_aside)

    def to_record(self, topic: str) -> Record:
        header = msgspec.json.encode(_DeadHeader(VERSION, self.original.topic, self.set_aside))
        return Record(topic, key_of(self.set_aside), self.original.value, ((_DEAD_HEADER, header),))

    def without_message(self) -> "DeadLetter":
        item = self.set_aside
        reason = f"{item.reason} Its message was too large to keep."
        return DeadLetter(self.original._replace(value=None), SetAside(item.board, item.id, reason))


def decode_all(
    records: list[Record], kind: type[Message]
) -> tuple[list[tuple[Record, Message]], list[DeadLetter]]:
    """Each good record with its message, and a dead letter for each of the others."""
    good, dead = [], []
    for record in records:
        try:
            good.append((record, decode(record.value, kind)))
        except BadMessageError as error:
            dead.append(DeadLetter.of(record, str(error)))
    return good, dead


def letters_for(items: list[SetAside], sources: Iterable[tuple[Record, Post]]) -> list[DeadLetter]:
    """A dead letter for each post that a stage set aside, holding the message that it came in."""
    records = {(post.board, post.id): record for record, post in sources} if items else {}
    return [DeadLetter(records[item.board, item.id], item) for item in items]
