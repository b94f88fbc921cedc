"""Each serving process says in the database that it is there, and hands in its counts."""

import logging
import socket
import threading
import time
from datetime import timedelta
from typing import Literal

from flask import Flask
from sqlalchemy import delete, or_, select

from myapp.core.audit import logs
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.settings import settings
from myapp.core.util import clock
from myapp.core.util.ids import new_id
from myapp.core.util.shutdown import on_shutdown
from myapp.monitoring.counting import save_counts
from myapp.monitoring.models import Heartbeat

log = logging.getLogger(__name__)

Role = Literal["web", "worker"]

REPORT_EVERY_SECONDS = 10
GONE_AFTER = timedelta(seconds=45)


def start_reporting(app: Flask, role: Role) -> None:
    process_id = new_id("prc")

    def report(*, leaving: bool = False) -> None:
        if leaving:
            logs.flush()  # Which counts the last requests.
        try:
            with app.app_context():
                save_counts()
                note_process(process_id, None if leaving else role)
        except Exception as error:  # A database that is busy or away is logged by the real work.
            log.debug("Could not report: %s", error)

    def report_forever() -> None:
        while True:
            report()
            time.sleep(REPORT_EVERY_SECONDS)

    threading.Thread(target=report_forever, name="presence", daemon=True).start()
    on_shutdown(lambda: report(leaving=True))


@transaction(wait=False)
def note_process(process_id: str, role: Role | None) -> None:
    """With no role, the process has ended."""
    stale = or_(Heartbeat.id == process_id, Heartbeat.seen_at < clock.now() - GONE_AFTER)
    db.session.execute(delete(Heartbeat).where(stale))
    if role:
        db.session.add(
            Heartbeat(
                id=process_id,
                host=socket.gethostname(),
                role=role,
                uses_redis=bool(settings().redis_url),
                seen_at=clock.now(),
            )
        )


def running_processes() -> list[Heartbeat]:
    recent = select(Heartbeat).where(Heartbeat.seen_at >= clock.now() - GONE_AFTER)
    return list(db.session.scalars(recent))
