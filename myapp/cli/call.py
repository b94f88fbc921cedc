import sys

import click

from myapp.cli.context import open_workspace


@click.command()
@click.argument("email")
@click.argument("tool")
@click.argument("arguments", metavar="[JSON]", default="{}")
def call(email: str, tool: str, arguments: str) -> None:
    """Run any tool as a user's agent, and print its JSON. With - as JSON, read standard input."""
    from myapp.accounts.actors import actor_for
    from myapp.accounts.directory import person_by_email
    from myapp.changes.approval.asking import call_or_propose
    from myapp.core.registry import registry
    from myapp.core.tools import answer, with_change_id
    from myapp.core.util import codec
    from myapp.data.long_work.follow_ups import finish_interrupted_work

    raw = sys.stdin.buffer.read() if arguments == "-" else arguments
    with open_workspace():
        finish_interrupted_work()  # There may be no worker to do it.
        actor, called = actor_for(person_by_email(email).id, "cli"), registry().tool(tool)
        actor = with_change_id(actor, called)
        result = call_or_propose(actor, called, codec.parse(raw))
        click.echo(codec.dumps(answer(actor, called, result)))
