"""Timing a process from its start to its end."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

MHL = sys.executable, "-m", "mhl"


class Cost(NamedTuple):
    """The memory is the process's own peak, without the database server's."""

    seconds: float
    megabytes: float


def measure(*command: object, env: Mapping[str, object] | None = None, out: Path = Path(os.devnull)) -> Cost:
    environment = os.environ | {name: str(value) for name, value in (env or {}).items()}
    words = list(map(str, command))
    with out.open("wb") as stdout, tempfile.TemporaryFile() as stderr:
        start, memory = time.perf_counter(), 0
        with subprocess.Popen(words, env=environment, stdout=stdout, stderr=stderr) as child:
            process = psutil.Process(child.pid)
            while child.poll() is None:
                with suppress(psutil.Error):
                    memory = max(memory, process.memory_info().rss)
                time.sleep(0.01)
        seconds = time.perf_counter() - start
        if child.returncode:
            stderr.seek(0)
            sys.exit(f"Failed: {' '.join(words)}\n{stderr.read().decode(errors='replace')}")
    return Cost(seconds, memory / 1e6)
