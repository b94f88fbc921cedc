import sys

import click

from myapp.cli.context import open_workspace


@click.group()
def tool_server() -> None:
    """Give assistants the tools of other MCP servers."""


@tool_server.command()
@click.argument("name")
@click.argument("url")
@click.option("--grant", "grants", multiple=True, metavar="ASSISTANT", help="Such as default.")
@click.option("--header", default="", metavar="NAME", help="A secret header, read from stdin.")
def add(name: str, url: str, grants: tuple[str, ...], header: str) -> None:
    """Register a server, and list its tools. Each of them asks for Confirm."""
    from myapp.accounts.actors import host_actor
    from myapp.assistant.custom.credentials import NOT_SIGNED_IN, sign_in_of
    from myapp.assistant.operations.tool_servers import add_server
    from myapp.assistant.schemas import NewServer
    from myapp.core.util.text import printable

    secret = sys.stdin.readline() if header else ""
    arguments = {"name": name, "url": url, "headerName": header, "headerValue": secret}
    with open_workspace():
        server = add_server(host_actor(), NewServer.parse(arguments | {"grants": list(grants)}))
        wants_sign_in = sign_in_of(server.id) is not None
    if wants_sign_in:
        click.echo(f"Added {server.name}. {NOT_SIGNED_IN}")
        return
    click.echo(f"Added {server.name}. Its tools:")
    for tool in server.tools:
        click.echo(f"  {printable(tool.name)}")
