from collections.abc import Iterator

from myapp.admin.backup import database
from myapp.core.db import migrate
from myapp.monitoring.check import integrity
from myapp.monitoring.check.findings import Finding, fault, warning
from myapp.monitoring.check.host import check_host
from myapp.monitoring.check.long_work import check_long_work
from myapp.monitoring.check.secret_key import check_secret_key
from myapp.monitoring.check.service import check_service


def check_workspace(*, key_is_missing: bool) -> Iterator[Finding]:
    """Each step needs more of the database than the one before, and stops where that is lacking."""
    yield from check_host()
    with database.snapshot() as revision:
        yield integrity.check_database()
        known = migrate.known_revisions()
        if revision not in known:
            advice = "Upgrade Monark on this machine, or restore a backup from before the upgrade."
            yield fault("Migrations", f"{revision} is from a newer Monark", advice)
            return
        if pending := known.index(revision):
            text = f"at {revision}, with {pending} to run at the next start"
            yield warning("Migrations", text, "Make a backup, restart Monark, and check again.")
            return
        yield Finding("Migrations", f"up to date at {revision}")
        yield (tables := integrity.check_tables())
        if tables.level == "sound":
            yield check_long_work()
        yield integrity.check_files()
    if tables.level == "sound":
        yield check_secret_key(is_missing=key_is_missing)
        yield from check_service()
