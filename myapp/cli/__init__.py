"""The `monark` command. Each module here holds the commands of one area.

A command imports the app inside its function, so `--help` and the supervisor never load it.
"""

import gc
import os
import sys

import click

from myapp.cli import accounts, backup, call, check, mcp, processes, serve, tool_servers, transfer
from myapp.core.util.garbage import collect_garbage_rarely

COMMANDS: dict[str, click.Command] = {
    "serve": serve.serve,
    "worker": processes.worker,
    "user": accounts.user,
    "role": accounts.role,
    "token": accounts.token,
    "import": transfer.import_file,
    "export": transfer.export,
    "call": call.call,
    "mcp": mcp.mcp,
    "tool-server": tool_servers.tool_server,
    "backup": backup.backup,
    "restore": backup.restore,
    "check": check.check,
}


@click.group(
    commands=COMMANDS | {"prepare": processes.prepare, "web": processes.web},
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="monark")
def monark() -> None:
    """A self-hosted workspace that AI agents can be trusted with."""


def main() -> None:
    """Run a command. Whatever stops it is told in one line."""
    collect_garbage_rarely()
    os.umask(os.umask(0) | 0o007)  # A data folder that the host made may be open to all.
    try:
        sys.exit(monark.main(prog_name="monark", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        sys.exit(error.format_message())
    except click.ClickException as error:
        click.echo(f"Error: {' '.join(error.format_message().splitlines())}", err=True)
        sys.exit(error.exit_code)
    except click.Abort:
        sys.exit("Stopped.")
    finally:
        gc.freeze()  # Or Python walks every object once more before it exits.
