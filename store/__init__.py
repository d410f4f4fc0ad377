"""PostgreSQL: tables, writes, queries and the embedded server."""
