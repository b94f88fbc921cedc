"""Signing in through the organization's provider, and finding whose account that is."""

import hmac
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from sqlalchemy import select

from myapp.accounts import directory, links, policy
from myapp.accounts.access import access_user, lock_accounts, user_by_id
from myapp.accounts.actors import actor_for, host_actor
from myapp.accounts.claims import verified_email
from myapp.accounts.models import Identity, User
from myapp.accounts.operations.sign_in import SINGLE_SIGN_ON, admit, record_failure
from myapp.accounts.operations.users import USER, add_user, end_sessions
from myapp.accounts.permissions import MANAGE_USERS
from myapp.accounts.policy import Provider
from myapp.accounts.schemas import MAX_NAME_LENGTH, Attempt, Halfway, NewUser
from myapp.accounts.throttle import network_of
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict, Invalid
from myapp.core.guards import public, requires
from myapp.core.util import codec
from myapp.core.util.ids import new_secret
from myapp.core.web import ratelimit
from myapp.core.web.urls import absolute_url

CALLBACK_PATH = "/sso/callback"
# Each step makes us call the provider. A whole office may share one address.
STEPS_A_MINUTE = 300


@public
def begin(actor: Actor, address: str, *, afresh: bool = False) -> tuple[str, Attempt]:
    """Where to send the browser, and what it has to bring back."""
    from myapp.accounts.oidc import Client

    provider = _provider_for(address)
    attempt = Attempt(
        issuer=provider.issuer,
        redirect_uri=absolute_url(CALLBACK_PATH),
        state=new_secret(),
        nonce=new_secret(),
        verifier=new_secret(),
    )
    return Client(provider).authorization_url(attempt, afresh=afresh), attempt


@public
def finish(
    actor: Actor, attempt: Attempt | None, answer: Mapping[str, str], address: str
) -> User | Halfway:
    """`answer` is the query with which the provider sent the browser back."""
    from myapp.accounts.oidc import Client, refusal_in

    provider = _provider_for(address)
    if attempt is None or not _belongs_to(attempt, answer, provider):
        raise Invalid("This sign-in took too long, or was started in another browser or tab.")
    if not answer.get("code"):
        raise Invalid(f"The provider did not let you in ({refusal_in(answer) or 'no code'}).")
    client = Client(provider)
    claims, access_token = client.redeem(attempt, answer["code"])
    subject = claims["sub"]
    if _linked_user(provider, subject) is None:
        claims = client.profile(claims, access_token)
    with transaction():
        lock_accounts()
        if policy.provider() != provider:
            raise Conflict("An admin changed single sign-on just now.")
        user = _linked_user(provider, subject) or _user_by_email(actor, provider, claims)
        if (refusal := _link(provider, user, subject)) is None:
            return admit(user, SINGLE_SIGN_ON, address)
        record_failure(user, SINGLE_SIGN_ON, address)
    raise Invalid(refusal)


@requires(MANAGE_USERS)
@transaction()
def unlink(actor: Actor, user_id: str) -> None:
    """Their next sign-in through the provider finds the account by its email again."""
    user = access_user(actor, user_id)
    if identity := identity_of(user.id):
        db.session.delete(identity)
        end_sessions(user)
        entry = Entry("identity.unlinked", USER, user.id, before={"issuer": identity.issuer})
        activity.record(actor, entry)


def identity_of(user_id: str) -> Identity | None:
    """At the provider that is set up now."""
    provider = policy.provider()
    if provider is None:
        return None
    return db.session.scalar(select(Identity).filter_by(user_id=user_id, issuer=provider.issuer))


def _provider_for(address: str) -> Provider:
    provider = policy.provider()
    if provider is None:
        raise Conflict("Single sign-on is not set up here.")
    ratelimit.throttle(
        f"single sign-on:{network_of(address)}",
        limit=STEPS_A_MINUTE,
        seconds=60,
        message="Too many sign-ins from your network. Try again in a minute.",
    )
    return provider


def _belongs_to(attempt: Attempt, answer: Mapping[str, str], provider: Provider) -> bool:
    same_state = hmac.compare_digest(attempt.state.encode(), answer.get("state", "").encode())
    # A provider that follows RFC 9207 names itself in the answer.
    return same_state and provider.issuer == attempt.issuer == answer.get("iss", attempt.issuer)


def _linked_user(provider: Provider, subject: str) -> User | None:
    user_id = db.session.scalar(
        select(Identity.user_id).filter_by(issuer=provider.issuer, subject=subject)
    )
    return user_by_id(user_id) if user_id else None


def _user_by_email(actor: Actor, provider: Provider, claims: Mapping[str, Any]) -> User:
    email = verified_email(provider.issuer, claims)
    if user := db.session.scalar(select(User).filter_by(email=email)):
        return user
    if email.rpartition("@")[2] not in provider.join_domains:
        raise Invalid(f"{email} has no account here. Ask an admin to invite you.")
    name = codec.storable(str(claims.get("name") or "")).strip()[:MAX_NAME_LENGTH]
    role = directory.roles().get(provider.join_role_id)
    joining = NewUser(email=email, name=name or None, roles=[role.key] if role else [])
    return add_user(replace(host_actor(actor.channel), client="Single sign-on"), joining)


def _link(provider: Provider, user: User, subject: str) -> str | None:
    """Tie the account to this subject for good, or say why it may not have it."""
    if not user.active:
        return "This account has been deactivated."
    if identity := identity_of(user.id):
        if identity.subject == subject:
            return None
        return (
            f"{user.email} is linked to another account at the provider. "
            "If it is yours, ask an admin to unlink it."
        )
    db.session.add(Identity(issuer=provider.issuer, subject=subject, user_id=user.id))
    links.cancel_all(user.id)  # An open invitation would still give the account away.
    entry = Entry("identity.linked", USER, user.id, after={"issuer": provider.issuer})
    activity.record(actor_for(user.id, "web"), entry)
    return None
