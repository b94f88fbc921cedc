"""Secrets are written here, and never read back. None of this is a tool."""

import re
from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Row, select

from myapp.automations.models import Secret
from myapp.automations.permissions import SECRETS
from myapp.automations.schemas import NewSecret
from myapp.automations.secrets import origin_of
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.errors import Invalid, NotFound, quoted
from myapp.core.guards import requires
from myapp.core.util import clock
from myapp.core.util.crypto import encrypt

SECRET = "automation_secret"  # noqa: S105
MIN_LENGTH = 6


@requires(SECRETS, session_only=True)
def list_secrets(actor: Actor) -> Sequence[Row[str, list[str], datetime]]:
    query = select(Secret.name, Secret.origins, Secret.updated_at).order_by(Secret.name)
    return db.session.execute(query).all()


@requires(SECRETS, session_only=True)
@transaction()
def set_secret(actor: Actor, args: NewSecret) -> None:
    """Hosts change only together with the value. Otherwise anyone here could send it to themselves."""
    origins = [origin_of(host if "://" in host else f"https://{host}") for host in args.hosts]
    problems = {}
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", args.name):
        problems["name"] = "Use letters, digits and _, such as CRM_TOKEN."
    if len(args.value) < MIN_LENGTH:
        problems["value"] = f"A secret has at least {MIN_LENGTH} characters."
    if not origins or not all(origin and not re.search(r"[*%]", origin) for origin in origins):
        problems["hosts"] = "Name each host in full, such as api.example.com."
    if problems:
        raise Invalid.of(problems)
    allowed = sorted(set(filter(None, origins)))
    db.session.merge(
        Secret(
            name=args.name, encrypted=encrypt(args.value), origins=allowed, updated_at=clock.now()
        )
    )
    activity.record(actor, Entry("secret.set", SECRET, args.name, after={"hosts": allowed}))


@requires(SECRETS, session_only=True)
@transaction()
def delete_secret(actor: Actor, name: str) -> None:
    if (secret := db.session.get(Secret, name)) is None:
        raise NotFound(f"There is no secret {quoted(name)}.")
    db.session.delete(secret)
    activity.record(actor, Entry("secret.deleted", SECRET, name, {"hosts": secret.origins}))
