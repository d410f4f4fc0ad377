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
    Numeric,
    Table,
    Text,
    UniqueConstraint,
    func,
    text,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

SCHEMA = "mhl_store"
REVISION = "0002"
"""The newest migration. Any change to the tables, the views or the codebook needs a new one."""

MAX_NAME_CHARACTERS = 200
"""The longest id, or name of a board, model or label. Each is part of some index."""

metadata = MetaData(schema=SCHEMA)

# A row outlives its text and findings, so that counts stay right.
posts = Table(
    "posts",
    metadata,
    Column("post_id", BigInteger, Identity(), primary_key=True),
    Column("board", Text, nullable=False),
    Column("article_id", Text),
    Column("author", Text),
    Column("posted_at", DateTime(timezone=True)),
    Column("stored_at", DateTime(timezone=True), nullable=False, server_default=func.now()),
    Column("model", Text, nullable=False),
    Column("stage", Text, nullable=False),
    Column("flags", ARRAY(Text), nullable=False),
    Column("in_sample", Boolean, nullable=False),
    Column("inclusion_probability", Double, nullable=False),
    Column("audit_key", Double),
    Column("draws_before", BigInteger, nullable=False, server_default="0"),
    Column("removed", Text),
    # A labelled copy stands beside the monitor's own row, so that an import takes no post out of a count.
    Index("posts_by_article", "board", "article_id", text("(stage = 'imported')"), unique=True),
    Index("posts_by_time", "posted_at"),
    Index("posts_by_board", "board", "posted_at"),
    Index("posts_by_author", "author"),
    Index(
        "reading_order",
        text("coalesce(posted_at, '-infinity'::timestamp with time zone)"),
        "post_id",
        postgresql_include=["board", "posted_at", "flags"],
        postgresql_where=text("in_sample AND removed IS NULL"),
    ),
    Index("flagged_posts_by_time", "posted_at", postgresql_where=text("stage = 'flagged'")),
    Index(
        "flagged_posts_by_author",
        "author",
        postgresql_include=["board", "posted_at", "flags"],
        postgresql_where=text("stage = 'flagged'"),
    ),
    Index(
        "audit_order",
        "board",
        text("((stage = 'flagged')::integer)"),
        "audit_key",
        postgresql_where=text("in_sample"),
    ),
    Index("sampled_posts_by_time", "posted_at", postgresql_where=text("in_sample")),
)

texts = Table(
    "texts",
    metadata,
    Column("post_id", ForeignKey(posts.c.post_id, ondelete="CASCADE"), primary_key=True),
    Column("title", Text, nullable=False),
    Column("content", Text, nullable=False),
    Column("checked_at", DateTime(timezone=True), nullable=False, server_default=func.now()),
    Column("was_missing", Boolean, nullable=False, server_default="false"),
    Index("texts_by_check", "checked_at"),
    Index("texts_by_gram", text("mhl_store.grams((title || ' ') || content)"), postgresql_using="gin"),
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
    Index("findings_by_score", "score", postgresql_where=text("score > 0")),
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
    Column("draws_before", BigInteger, nullable=False),
    Column("posts", BigInteger, nullable=False),
    Column("sampled", BigInteger, nullable=False),
    UniqueConstraint(
        "board", "day", "model", "stage", "flags", "draws_before", postgresql_nulls_not_distinct=True
    ),
)

# A post has one latest result from an analyser, and keeps those of the models before it.
analyses = Table(
    "analyses",
    metadata,
    Column("post_id", ForeignKey(posts.c.post_id, ondelete="CASCADE"), primary_key=True),
    Column("analyser", Text, primary_key=True),
    Column("model", Text, primary_key=True),
    Column("is_latest", Boolean, nullable=False),
    Column("result", JSONB),
)

analysis_tallies = Table(
    "analysis_tallies",
    metadata,
    Column("board", Text),
    Column("day", Date),
    Column("analyser", Text, nullable=False),
    Column("model", Text, nullable=False),
    Column("measure", Text),
    Column("total", Numeric, nullable=False),
    UniqueConstraint("board", "day", "analyser", "model", "measure", postgresql_nulls_not_distinct=True),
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

labels = Table(
    "labels",
    metadata,
    Column("post_id", ForeignKey(posts.c.post_id, ondelete="CASCADE"), primary_key=True),
    Column("queue", Text, primary_key=True),
    Column("aspect", Text, primary_key=True),
    Column("coder", Text, primary_key=True),
    Column("is_ruling", Boolean, primary_key=True),
    Column("answer", Boolean, nullable=False),
    Column("borderline", Boolean, nullable=False),
    Column("passages", JSONB, nullable=False),
    Column("labelled_at", DateTime(timezone=True), nullable=False, server_default=func.now()),
)

tasks = Table(
    "tasks",
    metadata,
    Column("task_id", BigInteger, Identity(), primary_key=True),
    Column("post_id", ForeignKey(posts.c.post_id, ondelete="CASCADE"), nullable=False),
    Column("queue", Text, nullable=False),
    Column("coder", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("changed_at", DateTime(timezone=True), nullable=False, server_default=func.now()),
    UniqueConstraint("post_id", "queue", "coder"),
)

audit_draws = Table(
    "audit_draws",
    metadata,
    Column("draw_id", BigInteger, Identity(), primary_key=True),
    Column("post_id", ForeignKey(posts.c.post_id, ondelete="CASCADE"), nullable=False, unique=True),
)

audit_reach = Table(
    "audit_reach",
    metadata,
    Column("board", Text, primary_key=True),
    Column("is_flagged", Boolean, primary_key=True),
    Column("draw_id", BigInteger, primary_key=True),
    Column("reach", Double, nullable=False),
)

forgotten = Table("forgotten", metadata, Column("digest", Text, primary_key=True))

models = Table(
    "models", metadata, Column("model", Text, primary_key=True), Column("card", Text, nullable=False)
)

decisions = Table(
    "decisions",
    metadata,
    Column("decision_id", BigInteger, Identity(), primary_key=True),
    Column("decided_at", DateTime(timezone=True), nullable=False, server_default=func.now()),
    Column("account", Text, nullable=False),
    Column("model", Text, nullable=False),
    Column("live_model", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("labels_until", DateTime(timezone=True)),
    Column("figures", JSONB),
)

accounts = Table(
    "accounts",
    metadata,
    Column("account", Text, primary_key=True),
    Column("password_hash", Text, nullable=False),
)

exports = Table(
    "exports",
    metadata,
    Column("export_id", BigInteger, Identity(), primary_key=True),
    Column("exported_at", DateTime(timezone=True), nullable=False, server_default=func.now()),
    Column("account", Text, nullable=False),
    Column("description", Text, nullable=False),
)
