"""Runs the revisions inside the transaction that `store.schema` hands over."""

from alembic import context

from store import tables

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=tables.metadata,
    version_table_schema=tables.SCHEMA,
)
context.run_migrations()
