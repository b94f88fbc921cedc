"""The `monark` command. Each module here holds the commands of one area."""

import sys
from importlib import import_module

import click

from myapp.core.garbage import collect_garbage_rarely

# Command name to `module:function`, imported only when it is run.
COMMANDS = {
    "serve": "serve:serve",
    "worker": "serve:worker",
    "user": "accounts:user",
    "role": "accounts:role",
    "token": "accounts:token",
    "import": "transfer:import_file",
    "export": "transfer:export",
    "call": "call:call",
    "mcp": "mcp:mcp",
    "tool-server": "tool_servers:tool_server",
    "backup": "backup:backup",
    "restore": "backup:restore",
    "check": "backup:check",
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, _, name = COMMANDS[cmd_name].partition(":")
        command: click.Command = getattr(import_module(f"myapp.cli.{module}"), name)
        return command


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="monark")
def monark() -> None:
    """A self-hosted workspace that AI agents can be trusted with."""


def main() -> None:
    """Run a command. Whatever stops it is told in one line."""
    collect_garbage_rarely()
    try:
        sys.exit(monark.main(prog_name="monark", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        sys.exit(error.format_message())
    except click.ClickException as error:
        click.echo(f"Error: {' '.join(error.format_message().splitlines())}", err=True)
        sys.exit(error.exit_code)
    except click.Abort:
        sys.exit("Stopped.")
