"""Comments on every model and on the wiki, one long discussion, and what the member follows."""

from itertools import cycle

from sqlalchemy import func, select

from benchmarks.wide.seeding.bulk import Known, insert_all, moments, rows_of
from benchmarks.wide.sizes import Size
from myapp.accounts.actors import actor_for
from myapp.comments.models import INDEX, Comment
from myapp.comments.operations import add_comment
from myapp.comments.store import place_of
from myapp.core.db import db, on_sqlite
from myapp.core.db.transactions import transaction
from myapp.core.util.ids import new_id
from myapp.data import catalog
from myapp.data.record_ids import record_id
from myapp.inbox.models import Follow
from tests.support.workspace import Workspace


def seed(ws: Workspace, size: Size, known: Known) -> Known:
    with ws.context(), transaction():
        asked = {"id": known["deal"], "text": "Has the *paperwork* come back yet?"}
        add_comment(actor_for(known["member"], "web"), asked)
        (first,) = rows_of(Comment)
        of_each_model = [
            record_id(model.id, number)
            for model in catalog.models().values()
            for number in db.session.scalars(select(model.table.c.id).limit(1))
        ]
        deals = known["some_deals"]
        subjects = [*of_each_model, known["other_page"], *deals]
        places = [one for one, _ in zip(cycle(subjects), range(size.comments))]
        places += [known["deal"], known["page"]] * size.comments_on_one_subject
        copies: list[Known] = [
            first
            | place_of(subject)
            | dict.fromkeys(("id", "thread_id"), new_id("cmt"))
            | {"number": first["number"] + number, "user_id": user, "created_at": at}
            for number, (subject, at, user) in enumerate(
                zip(places, moments(len(places)), cycle(known["users"])), start=1
            )
        ]
        insert_all(Comment, copies)
        INDEX.add(copies[0]["number"], copies[-1]["number"])
        if not on_sqlite():
            numbering = func.pg_get_serial_sequence(Comment.__tablename__, "number")
            db.session.execute(select(func.setval(numbering, copies[-1]["number"])))
        followed = zip(deals, moments(size.own_follows), strict=False)
        own = {"user_id": known["member"]}
        insert_all(Follow, (own | {"subject_id": one, "created_at": at} for one, at in followed))
    return {}
