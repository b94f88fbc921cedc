"""`monark user`, `monark role` and `monark token`."""

import sys
from datetime import timedelta

import click

from myapp.cli.context import open_workspace


@click.group()
def user() -> None:
    """Add users, and let them in."""


@user.command()
@click.argument("email")
@click.option("--name", help="[default: the part before the @]")
@click.option("--role", "roles", metavar="KEY", multiple=True, help="[default: member]")
@click.option("--password-stdin", is_flag=True, help="Read the password from standard input.")
def add(email: str, name: str | None, roles: tuple[str, ...], password_stdin: bool) -> None:
    """Add a user. Without a password, print a one-time link at which they choose one."""
    from myapp.accounts.actors import host_actor
    from myapp.accounts.operations.invitations import issue_password_link
    from myapp.accounts.operations.users import add_user
    from myapp.accounts.policy import passwords_allowed
    from myapp.accounts.schemas import NewUser
    from myapp.core.web.urls import absolute_url

    password = sys.stdin.readline().rstrip("\r\n") if password_stdin else None
    given = {"email": email, "name": name, "roles": list(roles) or None, "password": password}
    with open_workspace():
        added = add_user(host_actor(), NewUser.parse(given))
        click.echo(f"Added {added.email} as {', '.join(role.key for role in added.roles)}.")
        if not passwords_allowed():
            click.echo(f"They use single sign-on at {absolute_url('/login')}")
        elif password is None:
            link = absolute_url(issue_password_link(host_actor(), added.id))
            click.echo(f"They choose a password at {link}")


@user.command()
@click.argument("email")
@click.option("--reset", is_flag=True, help="Make it a link for choosing a new password.")
def link(email: str, reset: bool) -> None:
    """Print a one-time sign-in link. It needs no password, provider or second factor."""
    from myapp.accounts.actors import host_actor
    from myapp.accounts.directory import person_by_email
    from myapp.accounts.operations.invitations import issue_password_link, issue_sign_in_link
    from myapp.core.web.urls import absolute_url

    issue = issue_password_link if reset else issue_sign_in_link
    with open_workspace():
        click.echo(absolute_url(issue(host_actor(), person_by_email(email).id)))


@user.command("reset-second-factor")
@click.argument("email")
def reset_second_factor(email: str) -> None:
    """Remove a user's authenticator app and recovery codes, and sign them out."""
    from myapp.accounts.actors import host_actor
    from myapp.accounts.directory import person_by_email
    from myapp.accounts.operations import second_factor

    with open_workspace():
        person = person_by_email(email)
        second_factor.reset(host_actor(), person.id)
        click.echo(f"{person.email} has no second factor now.")


@click.group()
def role() -> None:
    """Create and change roles."""


@role.command("set")
@click.argument("key")
@click.option("--permission", "permissions", metavar="P", multiple=True)
@click.option("--name", help="What pages call it.")
def set_permissions(key: str, permissions: tuple[str, ...], name: str | None) -> None:
    """Create a role, or replace its permissions. Built in: admin, member, viewer."""
    from myapp.accounts.actors import host_actor
    from myapp.accounts.operations.roles import set_role
    from myapp.accounts.schemas import SetRole

    with open_workspace():
        args = SetRole.parse({"key": key, "name": name, "permissions": list(permissions)})
        saved = set_role(host_actor(), args)
        click.echo(f"{saved.key} holds {', '.join(saved.permissions or ()) or 'nothing'}.")


@click.group()
def token() -> None:
    """Create API tokens."""


@token.command()
@click.argument("email")
@click.option("--scope", "scopes", metavar="S", multiple=True, help="[default: the owner's roles]")
@click.option("--name", help="What the activity log calls it.")
@click.option("--days", type=click.IntRange(1, 3650), help="[default: it does not expire]")
@click.option("--approval", is_flag=True, help="Its writes wait until the user approves them.")
def create(
    email: str, scopes: tuple[str, ...], name: str | None, days: int | None, approval: bool
) -> None:
    """Print a new token of the user's, and nothing else."""
    from myapp.accounts.actors import host_actor
    from myapp.accounts.directory import person_by_email
    from myapp.accounts.operations.tokens import issue_token
    from myapp.accounts.schemas import NewToken
    from myapp.core.util import clock

    expires_at = clock.now() + timedelta(days=days) if days else None
    with open_workspace():
        given = {"name": name, "scopes": list(scopes), "expires_at": expires_at}
        args = NewToken.parse(given | {"mode": "ask" if approval else "direct"})
        click.echo(issue_token(host_actor(), person_by_email(email).id, args))
