"""A PostgreSQL server in a private folder, which runs for as long as any process uses it.

Each user of the server holds a lock on a file of its own. The system frees the lock however the process
ends, so the last one to leave can tell that it is the last.
"""

import hashlib
import os
import re
import secrets
import shutil
import socket
import stat
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

import psutil
import psycopg
from filelock import FileLock, Timeout
from psycopg import sql
from sqlalchemy import URL

from store import programs
from store.connection import DRIVER, StoreError, StoreUnavailableError, connect_directly, translated_errors

OWNER = "mhl"
DATABASE = "mhl"
START_SECONDS = 600  # Recovery after a crash may have a gigabyte of changes to replay.
MAX_FOLDER_BYTES = 900  # PostgreSQL's paths end at 1,024.
# A socket's path ends at 103 bytes on macOS, and clients read commas and quotes in it as syntax.
FIT_FOR_A_SOCKET = re.compile(r"[A-Za-z0-9_ ./-]{1,80}")

SERVER_SETTINGS = {
    "unix_socket_permissions": "0700",
    "timezone": "Asia/Taipei",
    "log_timezone": "Asia/Taipei",
    # Errors, their details and their statements can all quote a post. This level ranks above errors.
    "log_min_messages": "log",
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
    "log_checkpoints": "off",
    "random_page_cost": "1.1",
    "jit": "off",  # Compiling takes longer than a page's queries do.
    "work_mem": "32MB",
    "temp_file_limit": "8GB",
}
# What any role may do in a new database, and would let the researchers' role write or hold up writers.
CLOSE_DATABASE = f"""
    REVOKE ALL ON DATABASE {DATABASE}, postgres, template1 FROM PUBLIC;
    REVOKE ALL ON FUNCTION lo_creat, lo_create, lo_from_bytea,
        pg_advisory_lock(int, int), pg_try_advisory_lock(int, int),
        pg_advisory_lock_shared(int, int), pg_try_advisory_lock_shared(int, int),
        pg_advisory_xact_lock(int, int), pg_try_advisory_xact_lock(int, int),
        pg_advisory_xact_lock_shared(int, int), pg_try_advisory_xact_lock_shared(int, int),
        pg_logical_emit_message(boolean, text, text, boolean),
        pg_logical_emit_message(boolean, text, bytea, boolean) FROM PUBLIC
"""


def _digest(value: bytes) -> str:
    return hashlib.sha256(value).hexdigest()[:16]


def _make_private_folder(folder: Path) -> None:
    folder.mkdir(mode=0o700, exist_ok=True)
    if sys.platform == "win32":
        return
    status = folder.lstat()
    if status.st_uid != os.geteuid() or not stat.S_ISDIR(status.st_mode):
        raise StoreError(f"{folder} belongs to another user. Run mhl as that user, or set another MHL_HOME.")
    folder.chmod(0o700)


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


class EmbeddedServer:
    """The server of one MHL_HOME. Entering starts or joins it, and the last to leave stops it."""

    def __init__(self, home: Path) -> None:
        self.folder = (home / "postgres").resolve()
        self.data = self.folder / "data"
        self._users = self.folder / "users"
        self._host = _digest(socket.gethostname().encode())
        self._guard = FileLock(self.folder / "guard.lock")
        self._presence = FileLock(self._users / f"{self._host}-{secrets.token_hex(8)}", thread_local=False)

    def __enter__(self) -> Self:
        if len(os.fsencode(self.folder)) > MAX_FOLDER_BYTES:
            raise StoreError(f"MHL_HOME is too long for PostgreSQL. Keep it under {MAX_FOLDER_BYTES} bytes.")
        self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        _make_private_folder(self.folder)
        self._users.mkdir(exist_ok=True)
        with self._guard:
            self._presence.acquire()
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        with self._guard:
            self._presence.release()
            if not self._present_users():
                self.stop()

    @property
    def url(self) -> URL:
        """The owner's address, with its password."""
        port, password = (self.data / "mhl.login").read_text("ascii").split()
        # Each is stated so that the PG* variables which a user keeps for another server do not apply.
        options = {"port": port, "sslmode": "disable", "host": str(self._socket_folder or "127.0.0.1")}
        return URL.create(DRIVER, OWNER, password, database=DATABASE, query=options)

    def start(self) -> None:
        """Make sure that the server accepts connections, whatever state it was left in."""
        with self._guard:
            if not self.data.exists():
                self._initialise()
            if not (self.data / "mhl.login").exists():
                raise StoreError(f"{self.data} was not made by mhl. Set MHL_HOME to another folder.")
            if (version := (self.data / "PG_VERSION").read_text("ascii").strip()) != programs.MAJOR_VERSION:
                raise StoreError(
                    f"{self.data} is for PostgreSQL {version}, and this mhl has {programs.MAJOR_VERSION}. "
                    "Use the version of mhl that made it."
                )
            if self._socket_folder:
                _make_private_folder(self._socket_folder)
            deadline = time.monotonic() + START_SECONDS
            # Another process may have been killed while it was starting or stopping the server.
            while self._state() not in ("ready", None) and time.monotonic() < deadline:
                time.sleep(0.05)
            if self._state() is None:
                self._launch()
            elif self._socket_is_lost() and self._present_users() == [Path(self._presence.lock_file).name]:
                self.stop()
                self._launch()
            with translated_errors():
                self._create_database()

    def stop(self) -> None:
        """Stop the server now, whoever is using it."""
        with self._guard:
            if self._state() is None:
                return
            programs.run("pg_ctl", self.data, "stop", "--mode=fast", f"--timeout={START_SECONDS}")
            if self._socket_folder and self._socket_folder != self.folder:
                with suppress(OSError):
                    self._socket_folder.rmdir()

    @property
    def _socket_folder(self) -> Path | None:
        if sys.platform == "win32":
            return None
        if FIT_FOR_A_SOCKET.fullmatch(str(self.folder)):
            return self.folder
        # Not TMPDIR, which may be long itself and differ between two commands.
        return Path("/tmp") / f"mhl-{os.geteuid()}-{_digest(os.fsencode(self.folder))}"

    def _socket_is_lost(self) -> bool:
        """Whether something, such as a cleaner of /tmp, removed the socket of the running server."""
        return self._socket_folder is not None and not any(self._socket_folder.glob(".s.PGSQL.*[0-9]"))

    @property
    def _title(self) -> str:
        """The name that this data folder's processes, and no others, have in their command lines."""
        status = self.data.stat()
        return f"mhl-{status.st_dev}-{status.st_ino}-server"

    def _is_ours(self, pid: int) -> bool:
        try:
            process = psutil.Process(pid)
            return process.name().startswith("postgres") and self._title in " ".join(process.cmdline())
        except psutil.Error:
            return False

    def _state(self) -> str | None:
        """What the server says that it is doing, or None if it is dead, even if its pid is in use again."""
        try:
            lines = (self.data / "postmaster.pid").read_text("latin-1").splitlines()
        except FileNotFoundError:
            return None
        if not lines or not lines[0].isdecimal() or not self._is_ours(int(lines[0])):
            return None
        return lines[-1].strip()

    def _present_users(self) -> list[str]:
        present = []
        for path in self._users.iterdir():
            if path == Path(self._presence.lock_file) and self._presence.is_locked:
                present.append(path.name)
                continue
            try:
                with FileLock(path, blocking=False):
                    pass
            except Timeout:
                present.append(path.name)
            else:
                path.unlink(missing_ok=True)
        return present

    def _initialise(self) -> None:
        """Build the data folder under another name, so that a half-made one is never taken for data."""
        for abandoned in self.folder.glob("new-*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        workshop = self.folder / f"new-{secrets.token_hex(4)}"
        data = workshop / "data"
        data.mkdir(mode=0o700, parents=True)
        password = secrets.token_hex(24)
        (workshop / "password").write_text(password, "ascii")
        options = ["--encoding=UTF8", "--locale=C", "--locale-provider=builtin", "--builtin-locale=C.UTF-8"]
        login = [f"--username={OWNER}", "--auth=scram-sha-256", "--pwfile=password"]
        if problem := programs.run("initdb", data, *options, *login):
            raise StoreError(
                f"The database could not be created: {problem}. "
                "Set MHL_HOME to a folder on a local disk with free space."
            )
        port = 5432 if self._socket_folder else _free_port()
        self._write_durably(data / "postgresql.conf", "include 'mhl.conf'\n")
        self._write_durably(data / "mhl.login", f"{port} {password}\n")
        data.rename(self.data)
        shutil.rmtree(workshop)

    @staticmethod
    def _write_durably(path: Path, text: str) -> None:
        with path.open("a", encoding="ascii") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())

    def _clear_remains(self) -> None:
        """End what is left of a killed server. PostgreSQL's own check trusts any process with the old pid."""
        if any(not name.startswith(self._host) for name in self._present_users()):
            raise StoreUnavailableError(
                f"Another machine is using {self.folder}. Run mhl there, or give both MHL_DATABASE_URL."
            )
        while remains := [pid for pid in psutil.pids() if self._is_ours(pid)]:
            for pid in remains:
                with suppress(psutil.NoSuchProcess):
                    psutil.Process(pid).kill()
            time.sleep(0.05)
        (self.data / "postmaster.pid").unlink(missing_ok=True)
        for path in self._socket_folder.glob(".s.PGSQL.*") if self._socket_folder else ():
            path.unlink(missing_ok=True)

    def _launch(self) -> None:
        self._clear_remains()
        settings = {**SERVER_SETTINGS, "port": self.url.query["port"]}
        if self._socket_folder:
            _make_private_folder(self._socket_folder)
            settings |= {"listen_addresses": "", "unix_socket_directories": f'"{self._socket_folder}"'}
        else:
            settings |= {"listen_addresses": "127.0.0.1", "unix_socket_directories": ""}
        lines = [f"{name} = '{value}'\n" for name, value in settings.items()]
        (self.data / "mhl.conf").write_text(
            "".join(["# mhl rewrites this at each start.\n", *lines]), "ascii"
        )
        log = self.folder / "server.log"
        if log.exists():
            log.replace(log.with_suffix(".previous.log"))
        options = [f"--log={log.name}", f"--timeout={START_SECONDS}", "-o", f"--cluster_name={self._title}"]
        if problem := programs.run("pg_ctl", self.data, "start", *options):
            raise StoreUnavailableError(f"The database did not start ({problem}). The reason is in {log}.")

    def _create_database(self) -> None:
        done = self.data / "mhl.created"
        if done.exists():
            return
        with (
            connect_directly(self.url.set(database="postgres")) as connection,
            suppress(psycopg.errors.DuplicateDatabase, psycopg.errors.UniqueViolation),
        ):
            connection.execute(sql.SQL("CREATE DATABASE {}").format(sql.Identifier(DATABASE)))
        with connect_directly(self.url) as connection:
            connection.execute(CLOSE_DATABASE)
        done.touch()
