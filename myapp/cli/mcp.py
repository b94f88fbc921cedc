import click

from myapp.cli.context import open_workspace

_areas = click.argument("areas", metavar="AREA...", nargs=-1, required=True)


@click.group()
def mcp() -> None:
    """Choose which areas the MCP endpoint serves."""


@mcp.command()
@_areas
def expose(areas: tuple[str, ...]) -> None:
    """Serve these areas' tools, resources and prompts."""
    _change(areas, exposed=True)


@mcp.command()
@_areas
def hide(areas: tuple[str, ...]) -> None:
    """Stop serving these areas."""
    _change(areas, exposed=False)


def _change(areas: tuple[str, ...], *, exposed: bool) -> None:
    from myapp.accounts.actors import host_actor
    from myapp.core.registry import exposed_areas
    from myapp.mcp.operations import change_exposure

    with open_workspace():
        change_exposure(host_actor(), dict.fromkeys(areas, exposed))
        click.echo(f"Exposed over MCP: {', '.join(sorted(exposed_areas())) or 'nothing'}")
