"""Stopping a long-running command cleanly."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def stop_on_signal(*, at_once: bool = False) -> Iterator[threading.Event]:
    """Give an event that Ctrl-C, SIGTERM or a closed terminal sets.

    A second signal, or the first if `at_once`, raises KeyboardInterrupt, so that clean-up still runs.
    """
    stop = threading.Event()

    def handle(number: int, frame: object) -> None:
        if at_once or stop.is_set():
            raise KeyboardInterrupt
        # Not from here: the code that the signal interrupted may hold the event's lock.
        threading.Thread(target=stop.set).start()

    # `nohup` asks for a signal to be ignored.
    wanted = [n for n in STOP_SIGNALS if n == signal.SIGINT or signal.getsignal(n) != signal.SIG_IGN]
    previous = {number: signal.signal(number, handle) for number in wanted}
    try:
        yield stop
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
