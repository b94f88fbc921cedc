"""Changing how people sign in. Whoever names the provider can become anyone, so only admins do."""

from dataclasses import asdict
from typing import Any

from sqlalchemy import ColumnElement, delete, func, select

from myapp.accounts import directory, policy
from myapp.accounts.access import lock_accounts
from myapp.accounts.models import ADMIN, Identity, SecondFactor, User
from myapp.accounts.operations.organization import ORGANIZATION
from myapp.accounts.operations.single_sign_on import identity_of
from myapp.accounts.policy import PROVIDER, SECOND_FACTOR_RULE, Provider, SecondFactorRule
from myapp.accounts.schemas import SetProvider
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.errors import Invalid, Unavailable
from myapp.core.guards import admins_only
from myapp.core.preferences import ORGANIZATION_ID
from myapp.core.util.crypto import encrypt
from myapp.core.util.ids import new_secret

_LACKS_SECOND_FACTOR = User.id.not_in(select(SecondFactor.user_id))
_FROM_LENIENT_TO_STRICT: tuple[SecondFactorRule, ...] = ("optional", "password", "always")


@admins_only
def set_provider(actor: Actor, args: SetProvider) -> None:
    issuer = _discovered_issuer(args.issuer)
    with transaction():
        lock_accounts()
        old = policy.provider()
        same = old if old and (old.issuer, old.client_id) == (issuer, args.client_id) else None
        # The stored secret is never sent anywhere but where it was meant for.
        secret = encrypt(args.client_secret) if args.client_secret else same and same.client_secret
        if not secret:
            raise Invalid.at("client_secret", "Enter the secret of this client.")
        if args.only and not (same and (same.only or identity_of(actor.me))):
            raise Invalid.at(
                "only", "Save without this and sign in through the provider once, to see it work."
            )
        new = Provider(
            issuer=issuer,
            client_id=args.client_id,
            client_secret=secret,
            label=args.label,
            join_domains=args.join_domains,
            join_role_id=_joinable_role(args.join_role),
            only=args.only,
        )
        if same is None:
            _forget_identities()
        elif new.only and not same.only:
            _sign_out(User.id != actor.me)
        PROVIDER.set(asdict(new))
        entered = {"client_secret": "Entered"} if args.client_secret else {}
        _record(actor, _logged_values(old), _logged_values(new) | entered)


@admins_only
@transaction()
def remove_provider(actor: Actor) -> None:
    lock_accounts()
    _record(actor, _logged_values(policy.provider()), {})
    _forget_identities()
    PROVIDER.set(None)


@admins_only
@transaction()
def set_second_factor_rule(actor: Actor, rule: SecondFactorRule) -> bool:
    """Whether it is stricter now, which signs out those who have none: they add one to return."""
    lock_accounts()
    old = SECOND_FACTOR_RULE.get()
    stricter = _FROM_LENIENT_TO_STRICT.index(rule) > _FROM_LENIENT_TO_STRICT.index(old)
    if stricter:
        _sign_out(_LACKS_SECOND_FACTOR)
    SECOND_FACTOR_RULE.set(rule)
    _record(actor, {"second_factor": old}, {"second_factor": rule})
    return stricter


@admins_only
def count_without_second_factor(actor: Actor) -> int:
    lacking = select(func.count()).where(User.active, _LACKS_SECOND_FACTOR)
    return db.session.execute(lacking).scalar_one()


def _discovered_issuer(typed: str) -> str:
    """As the provider spells it, which is what its ID tokens will carry."""
    from myapp.accounts.oidc import discover

    try:
        return str(discover(typed)["issuer"])
    except (Invalid, Unavailable) as error:
        raise Invalid.at("issuer", error.message) from None


def _joinable_role(key: str) -> str:
    for role in directory.roles().values():
        if role.key == key != ADMIN:
            return role.id
    raise Invalid.at("join_role", "Choose a role other than admin.")


def _forget_identities() -> None:
    """Some providers, Entra for one, give each client other subjects for the same people."""
    db.session.execute(delete(Identity))


def _sign_out(who: ColumnElement[bool]) -> None:
    """Unlike `end_sessions`, it leaves their invitations open."""
    for user in db.session.scalars(select(User).where(who)):
        user.session_key = new_secret()


def _logged_values(provider: Provider | None) -> dict[str, Any]:
    if provider is None:
        return {}
    role = directory.roles().get(provider.join_role_id)
    return {
        "issuer": provider.issuer,
        "client_id": provider.client_id,
        "button": provider.label,
        "who_may_join": provider.join_domains,
        "their_role": role and role.key,
        "single_sign-on_only": provider.only,
    }


def _record(actor: Actor, before: dict[str, Any], after: dict[str, Any]) -> None:
    if before != after:
        entry = Entry("sign_in_policy.changed", ORGANIZATION, ORGANIZATION_ID.get(), before, after)
        activity.record(actor, entry)
