"""The researchers' role: a login of its own that can read the views and nothing else.

Roles belong to a whole server, so each database has its own. The password is kept in a closed table, where
every process that has the owner's URL can find it.
"""

import hashlib
import os
import re
import secrets
import tempfile
from pathlib import Path

import psycopg
from psycopg import sql
from sqlalchemy import URL, Connection, Engine, insert, select, text

from store import codebook, tables
from store.connection import (
    Session,
    StoreError,
    connect_directly,
    driver_connection,
    lock_schema,
    transaction,
)

ROLE_DEFAULTS = {
    "default_transaction_read_only": "on",
    "statement_timeout": "30s",
    # An open transaction that somebody forgot would hold up the next migration.
    "idle_in_transaction_session_timeout": "10min",
    "timezone": "Asia/Taipei",
    "search_path": "public",
}

HAS_OTHER_RIGHTS = text("""
    SELECT rolsuper OR rolcreaterole OR rolcreatedb OR rolreplication
           OR EXISTS (SELECT FROM pg_auth_members WHERE member = r.oid)
    FROM pg_roles r WHERE rolname = :role
""")


class NoRoleError(StoreError):
    """The researchers' role cannot be set up without the server's administrator."""


def _role_name(connection: Connection) -> str:
    database = driver_connection(connection).info.dbname
    if database == "mhl":
        return "mhl_researcher"
    if not re.fullmatch(r"[a-z0-9_]{1,48}", database):
        database = hashlib.sha256(database.encode()).hexdigest()[:12]
    return f"mhl_researcher_{database}"


def _check_role(connection: Connection, role: str) -> bool:
    """Whether the role exists. One that an administrator has given wider rights is refused."""
    has_other_rights = connection.scalar(HAS_OTHER_RIGHTS, {"role": role})
    if has_other_rights:
        raise NoRoleError(f"The role {role} may do more than read. Have its attributes and roles revoked.")
    return has_other_rights is not None


def _stored_password(connection: Connection, role: str) -> str | None:
    logins = tables.logins.c
    password: str | None = connection.scalar(select(logins.password).where(logins.role == role))
    return password


def _login_url(owner: URL, role: str, password: str, database: str) -> URL:
    owners_own = ("user", "password", "passfile", "dbname", "options", "sslcert", "sslkey", "sslpassword")
    return owner.difference_update_query(owners_own).set(username=role, password=password, database=database)


def set_up_role(connection: Connection) -> URL:
    """Create the role, or undo any change to its password, grants and defaults. Return its URL."""
    lock_schema(connection)
    driver = driver_connection(connection)
    name = _role_name(connection)
    exists = _check_role(connection, name)
    password = _stored_password(connection, name)
    if password is None:
        password = secrets.token_hex(24)
        connection.execute(insert(tables.logins), {"role": name, "password": password})

    role = sql.Identifier(name)
    create = sql.SQL("CREATE ROLE {0} LOGIN; GRANT {0} TO {1};").format(
        role, sql.Identifier(driver.info.user)
    )
    views = sql.SQL(", ").join(sql.Identifier("public", view) for view in codebook.VIEWS)
    # Hashed here, because a server may log this statement.
    verifier = driver.pgconn.encrypt_password(password.encode(), name.encode(), b"scram-sha-256").decode()
    statements = [
        sql.SQL("GRANT CONNECT ON DATABASE {} TO {}").format(sql.Identifier(driver.info.dbname), role),
        sql.SQL("GRANT USAGE ON SCHEMA public TO {}").format(role),
        sql.SQL("GRANT SELECT ON {} TO {}").format(views, role),
        # Any role may alter itself, so from here an owner who is merely its member needs no other right.
        sql.SQL("SET LOCAL ROLE {}").format(role),
        sql.SQL("ALTER ROLE {} PASSWORD {}").format(role, verifier),
        *(
            sql.SQL("ALTER ROLE {} SET {} = {}").format(role, sql.Identifier(setting), value)
            for setting, value in ROLE_DEFAULTS.items()
        ),
        sql.SQL("RESET ROLE"),
    ]
    try:
        if not exists:
            driver.execute(create)
        driver.execute(sql.SQL(";").join(statements))
    except psycopg.errors.InsufficientPrivilege:
        raise NoRoleError(
            "The database's user may not set up the researchers' role. "
            f"Ask the server's administrator to run: {create.as_string(driver)}"
        ) from None
    return _login_url(connection.engine.url, name, password, driver.info.dbname)


def log_in(engine: Engine) -> Session:
    """Connect as the role itself: a session that only switched to it could switch back."""
    with transaction(engine) as connection:
        name = _role_name(connection)
        if _check_role(connection, name) and (password := _stored_password(connection, name)):
            database = driver_connection(connection).info.dbname
            try:
                return connect_directly(_login_url(engine.url, name, password, database))
            except psycopg.OperationalError:
                pass  # Its password was changed, or the database was restored on another server.
        url = set_up_role(connection)
    try:
        return connect_directly(url)
    except psycopg.OperationalError:
        raise NoRoleError(
            f"The server does not let {name} log in. Ask its administrator to allow that in pg_hba.conf."
        ) from None


def share_login(engine: Engine, home: Path) -> dict[str, str]:
    """Give the libpq parameters for other programs. The password goes to a private file that they name."""
    with transaction(engine) as connection:
        url = set_up_role(connection)
        server = driver_connection(connection).info
        parameters = {"host": server.host, "port": str(server.port), "dbname": server.dbname}
    address = hashlib.sha256(repr(parameters).encode()).hexdigest()[:8]
    passfile = home / f"researcher-{address}.pgpass"
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=home)  # Readable by its owner alone.
    with os.fdopen(descriptor, "w", encoding="ascii") as file:
        file.write(f"*:*:*:{url.username}:{url.password}\n")
    Path(draft).replace(passfile)
    security = {name: str(value) for name, value in url.query.items() if name.startswith("ssl")}
    return {**parameters, "user": str(url.username), "passfile": str(passfile), **security}
