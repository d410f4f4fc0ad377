"""The tables, in a schema that is closed to researchers. `codebook.py` says what each column means."""

from sqlalchemy import (
    REAL,
    BigInteger,
    Boolean,
    Column,
    Date,
    DateTime,
    Double,
    ForeignKey,
    ForeignKeyConstraint,
    Identity,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    func,
    text,
)
from sqlalchemy.dialects.postgresql import ARRAY

SCHEMA = "mhl_store"
REVISION = "0001"
"""The newest migration. Any change to the tables, the views or the codebook needs a new one."""

metadata = MetaData(schema=SCHEMA)

# A row outlives its text and findings, so that a post which was removed is not collected again.
posts = Table(
    "posts",
    metadata,
    Column("post_id", BigInteger, Identity(), primary_key=True),
    Column("board", Text, nullable=False),
    Column("article_id", Text, nullable=False),
    Column("author", Text),
    Column("posted_at", DateTime(timezone=True)),
    Column("stored_at", DateTime(timezone=True), nullable=False, server_default=func.now()),
    Column("model", Text, nullable=False),
    Column("stage", Text, nullable=False),
    Column("flags", ARRAY(Text), nullable=False),
    Column("in_sample", Boolean, nullable=False),
    Column("inclusion_probability", Double, nullable=False),
    UniqueConstraint("board", "article_id"),
    Index("posts_by_time", "posted_at"),
    Index("posts_by_board", "board", "posted_at"),
    Index("flagged_posts_by_time", "posted_at", postgresql_where=text("stage = 'flagged'")),
    Index("sampled_posts_by_time", "posted_at", postgresql_where=text("in_sample")),
)

texts = Table(
    "texts",
    metadata,
    Column("post_id", ForeignKey(posts.c.post_id, ondelete="CASCADE"), primary_key=True),
    Column("title", Text, nullable=False),
    Column("content", Text, nullable=False),
)

# The model is part of the key, so that a later model's findings can stand beside the first one's.
findings = Table(
    "findings",
    metadata,
    Column("post_id", ForeignKey(posts.c.post_id, ondelete="CASCADE"), primary_key=True),
    Column("model", Text, primary_key=True),
    Column("aspect", Text, primary_key=True),
    Column("flag", Boolean, nullable=False),
    Column("score", REAL, nullable=False),
)

# Offsets alone: a post's words are stored once, and are gone with its row in `texts`.
evidence = Table(
    "evidence",
    metadata,
    Column("post_id", BigInteger, primary_key=True),
    Column("model", Text, primary_key=True),
    Column("aspect", Text, primary_key=True),
    Column("rank", Integer, primary_key=True),
    Column("field", Text, nullable=False),
    Column("start_offset", Integer, nullable=False),
    Column("end_offset", Integer, nullable=False),
    ForeignKeyConstraint(["post_id", "model", "aspect"], list(findings.primary_key), ondelete="CASCADE"),
)

# Added to in the transaction that stores the posts, so that counting never has to read them.
tallies = Table(
    "tallies",
    metadata,
    Column("board", Text, nullable=False),
    Column("day", Date),
    Column("model", Text, nullable=False),
    Column("stage", Text, nullable=False),
    Column("flags", ARRAY(Text), nullable=False),
    Column("posts", BigInteger, nullable=False),
    UniqueConstraint("board", "day", "model", "stage", "flags", postgresql_nulls_not_distinct=True),
)

boards = Table(
    "boards",
    metadata,
    Column("board", Text, primary_key=True),
    Column("position", Text),
    Column("succeeded_at", DateTime(timezone=True)),
    Column("caught_up_at", DateTime(timezone=True)),
    Column("error", Text),
    Column("failed_at", DateTime(timezone=True)),
)

set_aside = Table(
    "set_aside",
    metadata,
    Column("board", Text, primary_key=True),
    Column("article_id", Text, primary_key=True),
    Column("reason", Text, nullable=False),
    Column("set_aside_at", DateTime(timezone=True), nullable=False, server_default=func.now()),
)

logins = Table(
    "logins",
    metadata,
    Column("role", Text, primary_key=True),
    Column("password", Text, nullable=False),
)
