"""The organization's settings, and founding it."""

from dataclasses import replace

from myapp.accounts import directory, links
from myapp.accounts.access import lock_accounts
from myapp.accounts.actors import host_actor
from myapp.accounts.models import ADMIN, User
from myapp.accounts.operations.sign_in import record_sign_in
from myapp.accounts.operations.users import add_user
from myapp.accounts.permissions import MANAGE_ORGANIZATION
from myapp.accounts.schemas import FirstAdmin, NewUser, Organization
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.db.transactions import transaction
from myapp.core.guards import public, requires
from myapp.core.preferences import ORGANIZATION_ID, ORGANIZATION_NAME, ORGANIZATION_TIMEZONE

ORGANIZATION = "organization"


@requires(MANAGE_ORGANIZATION)
@transaction()
def change_organization(actor: Actor, args: Organization) -> None:
    before = {"name": ORGANIZATION_NAME.get(), "time_zone": ORGANIZATION_TIMEZONE.get()}
    after = {"name": args.name, "time_zone": args.timezone}
    if after != before:
        ORGANIZATION_NAME.set(args.name)
        ORGANIZATION_TIMEZONE.set(args.timezone)
        entry = Entry("organization.updated", ORGANIZATION, ORGANIZATION_ID.get(), before, after)
        activity.record(actor, entry)


@transaction()
def issue_setup_link() -> str | None:
    """For the host: the path that creates the first admin, while there is nobody."""
    lock_accounts()
    return None if directory.people() else links.issue_for_setup()


@public
@transaction()
def create_first_admin(actor: Actor, secret: str, args: FirstAdmin, address: str) -> User:
    links.redeem(secret, "setup")
    host = replace(host_actor(actor.channel), client="Set-up link")
    change_organization(host, Organization(name=args.organization, timezone=args.timezone))
    user = add_user(
        host, NewUser(email=args.email, name=args.name, password=args.password, roles=[ADMIN])
    )
    record_sign_in(user, "set-up link", address)
    return user
