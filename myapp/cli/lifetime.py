"""How a server process ends: on a signal or with its supervisor, and within a deadline."""

import logging
import os
import select
import signal
import threading
import time

import click

from myapp.core.util.shutdown import exit_now

log = logging.getLogger(__name__)

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)

# The default fits in the ten seconds that container runtimes allow.
drain_option = click.option(
    "--drain",
    type=click.IntRange(0),
    default=8,
    show_default=True,
    metavar="SECONDS",
    help="How long work in progress may take after SIGTERM or Ctrl+C.",
)
parent_option = click.option("--parent", type=int, hidden=True)


def limit_lifetime(parent: int | None, drain: int) -> None:
    """Stop when the supervisor is gone, and leave `drain` seconds after being told to stop."""
    if parent:  # Ctrl+C reaches the whole group, and the supervisor passes it on.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Granian and Celery handle the signals themselves. This hears of them as well.
    signals, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    signal.set_wakeup_fd(wakeup)
    signal.signal(signal.SIGURG, lambda *_: None)
    threading.Thread(target=_watch, args=(signals, parent, drain), daemon=True).start()


def _watch(signals: int, parent: int | None, drain: int) -> None:
    while not (select.select([signals], [], [], 0.2)[0] and os.read(signals, 1)[0] in STOP_SIGNALS):
        if parent and os.getppid() != parent:
            os.kill(os.getpid(), signal.SIGTERM)
    # Of two signals at once, another thread may get both. Handlers run only once the main one wakes.
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGURG)
    time.sleep(drain)
    log.warning("Stopping with work in progress, after %d seconds", drain)
    exit_now()
