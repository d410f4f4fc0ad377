"""The analysers' results, and their daily sums."""

from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.execute("""
        CREATE TABLE mhl_store.analyses (
            post_id bigint REFERENCES mhl_store.posts ON DELETE CASCADE,
            analyser text,
            model text,
            is_latest boolean NOT NULL,
            result jsonb,
            PRIMARY KEY (post_id, analyser, model)
        );
        CREATE TABLE mhl_store.analysis_tallies (
            board text,
            day date,
            analyser text NOT NULL,
            model text NOT NULL,
            measure text,
            total numeric NOT NULL,
            UNIQUE NULLS NOT DISTINCT (board, day, analyser, model, measure)
        );
    """)
