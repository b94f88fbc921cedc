"""What is kept so that a repeated request acts once is kept no longer than it must be."""

from sqlalchemy import delete, select, update

from myapp.api.area import api
from myapp.api.idempotency import KEPT_FOR
from myapp.api.models import StoredAnswer
from myapp.core.actor import Actor
from myapp.core.audit.erasure import erased, has_trace
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.jobs.queue import RunningJob
from myapp.core.util import clock
from myapp.core.web.receipts import prune_receipts


@api.every(seconds=600)
@transaction()
def prune_answers() -> None:
    db.session.execute(delete(StoredAnswer).where(StoredAnswer.at <= clock.now() - KEPT_FOR))
    prune_receipts()


@erased.connect
def _notice_erasure(_actor: Actor, traces: list[str]) -> None:
    if db.session.scalar(select(StoredAnswer.id).limit(1)):
        erase_from_answers.enqueue({"traces": traces})


@api.job("api.erase_from_answers", attempts=5)
def erase_from_answers(job: RunningJob) -> None:
    """The row stays, or a late retry would create the erased record again."""
    holding = select(StoredAnswer.id).where(has_trace(job.payload["traces"], StoredAnswer.body))
    while ids := db.session.scalars(holding.limit(1000)).all():
        with transaction():
            these = update(StoredAnswer).where(StoredAnswer.id.in_(ids))
            db.session.execute(these.values(body=None, visible=[]))
