import os
import shutil
import signal
import stat
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from store import programs
from store.connection import StoreError
from store.database import open_database
from store.embedded import EmbeddedServer
from store.writes import save_verdicts
from tests.test_store.helpers import ask, mhl, rows, start_mhl, verdict, wait_until

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
COUNT = "sql", "--csv", "SELECT count(*) FROM posts"


def pid_file(home):
    return home / "postgres/data/postmaster.pid"


def server_pid(home):
    return int(pid_file(home).read_bytes().split()[0])


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A home with one post, whose server is stopped before and after each test."""
    folder = tmp_path_factory.mktemp("h")
    with open_database(None, folder) as engine:
        save_verdicts(engine, [verdict(1)], audit_rate=1)
    return folder


@pytest.mark.parametrize("name", ["Application Support", "研究 '資料' \"$HOME\",`x`%41/" + "長" * 70])
def test_it_works_in_any_path_and_locale_and_opens_no_folder(tmp_path, name):
    tmp_path.chmod(0o700)
    home = tmp_path / name
    env = {"MHL_HOME": home, "LANG": "xx_YY.bogus", "LC_ALL": "xx_YY.bogus", "PGPORT": 1, "PGTZ": "UTC"}
    if not __file__.isascii():  # Without a locale, Python 3.11 cannot start from such a checkout.
        env["LC_CTYPE"] = "C.UTF-8"
        del env["LC_ALL"]
    query = "SELECT upper('é憂'), '2026-03-01 00:00Z'::timestamptz AS at"
    assert mhl("sql", "--csv", query, env=env).stdout == "upper,at\nÉ憂,2026-03-01 08:00:00+08\n"
    assert not pid_file(home).exists()
    assert stat.S_IMODE(tmp_path.stat().st_mode) == 0o700


def test_a_path_past_the_limit_is_refused(tmp_path):
    with pytest.raises(StoreError, match="too long"), EmbeddedServer(tmp_path.joinpath(*["x" * 200] * 5)):
        pass


def test_somebody_elses_data_folder_is_left_alone(tmp_path):
    pid_file(tmp_path).parent.mkdir(parents=True)
    pid_file(tmp_path).write_text("1\n")
    with pytest.raises(StoreError, match="not made by mhl"), EmbeddedServer(tmp_path):
        pass
    assert pid_file(tmp_path).exists()


def test_commands_that_start_together_share_one_new_server(tmp_path):
    processes = [start_mhl(*COUNT, env={"MHL_HOME": tmp_path}) for _ in range(3)]
    assert [process.communicate() for process in processes] == [("count\n0\n", "")] * 3
    assert not pid_file(tmp_path).exists()


def test_the_last_to_leave_stops_it_even_after_a_client_was_killed(home):
    script = (
        "import sys, pathlib; from store.embedded import EmbeddedServer\n"
        "with EmbeddedServer(pathlib.Path(sys.argv[1])): print(flush=True); input()"
    )
    command = [sys.executable, "-c", script, home]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as client:
        client.stdout.readline()
        pid = server_pid(home)
        with open_database(None, home):
            pass
        assert server_pid(home) == pid
        client.kill()
    with open_database(None, home):
        assert server_pid(home) == pid
    assert not pid_file(home).exists()


def test_a_killed_server_is_restarted_with_its_rows(home):
    with open_database(None, home) as engine:
        server = psutil.Process(server_pid(home))
        for child in server.children():
            child.suspend()  # So that they outlive it, as a busy one does.
        server.kill()
        wait_until(lambda: not server.is_running() or server.status() == psutil.STATUS_ZOMBIE)
        engine.dispose()
        assert rows(engine, "SELECT count(*) FROM posts") == [(1,)]
    assert not pid_file(home).exists()


def test_a_stale_pid_that_another_process_now_has_does_no_harm(home):
    with subprocess.Popen(["sleep", "600"]) as bystander:
        pid_file(home).write_text(f"{bystander.pid}\n{home}\n1\n5432\n\n\n1 1\nready\n")
        with open_database(None, home) as engine:
            assert rows(engine, "SELECT count(*) FROM posts") == [(1,)]
        bystander.terminate()
    assert bystander.returncode == -signal.SIGTERM


def test_a_removed_socket_is_made_again(home):
    with open_database(None, home) as engine:
        (Path(engine.url.query["host"]) / ".s.PGSQL.5432").unlink()
        engine.dispose()
        assert rows(engine, "SELECT count(*) FROM posts") == [(1,)]


def test_it_has_no_tcp_port_and_researchers_cannot_write_even_temporarily(home):
    with open_database(None, home) as engine:
        assert rows(engine, "SHOW listen_addresses") == [("",)]
        rights = "has_database_privilege('mhl', 'TEMP'), has_function_privilege('lo_create(oid)', 'EXECUTE')"
        assert ask(engine, f"SELECT {rights}") == [("false", "false")]


@as_root
def test_root_can_run_it_where_a_user_namespace_is_forbidden_or_does_not_reach(home, tmp_path):
    if subprocess.run([*programs.DISGUISES[1].prefix, "true"]).returncode:
        pytest.skip("setpriv does not work here")
    (tmp_path / "unshare").symlink_to(shutil.which("false"))
    path = f"{tmp_path}:{os.environ['PATH']}"
    assert mhl(*COUNT, env={"MHL_HOME": home, "PATH": path}).stdout == "count\n1\n"
    assert mhl(*COUNT, env={"MHL_HOME": home}).stdout == "count\n1\n"

    (tmp_path / "closed").mkdir(mode=0o700)
    os.chown(tmp_path / "closed", 12345, 12345)
    assert mhl(*COUNT, env={"MHL_HOME": tmp_path / "closed/home"}).stdout == "count\n0\n"


@as_root
@pytest.mark.parametrize("name", ["home", "家"])
def test_no_other_user_can_reach_the_data_or_the_socket(name):
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder) / name
        home.mkdir(mode=0o755)
        home.parent.chmod(0o755)
        with EmbeddedServer(home) as server:
            paths = home, server.data, Path(server.url.query["host"]) / ".s.PGSQL.5432"
            assert all(path.exists() for path in paths)
            seen = [subprocess.run(["test", "-e", path], user=programs.NOBODY).returncode for path in paths]
    assert seen == [0, 1, 1]
