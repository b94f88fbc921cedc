"""`monark backup` and `monark restore`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from myapp.cli.context import open_workspace, workspace_as_it_is

if TYPE_CHECKING:
    from myapp.admin.backup.archive import Manifest


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path) -> None:
    """Save the database, uploads and secret key in one private file. The server may be running."""
    from myapp.admin.backup.save import save_backup
    from myapp.core.errors import choices

    with workspace_as_it_is():
        saved = save_backup(file)
    click.echo(f"Saved {_contents(saved.manifest)} in {file}.")
    if saved.missing_files:
        _warn(f"These uploads are not in the data folder: {choices(saved.missing_files)}.")
    if saved.foreign_tables:
        _warn(f"These tables are not Monark's, and are left out: {choices(saved.foreign_tables)}.")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def restore(file: Path) -> None:
    """Load a backup into an empty workspace, on either kind of database."""
    from myapp.admin.backup.restore import restore_backup
    from myapp.core.crypto import decrypt
    from myapp.core.errors import Unavailable

    with open_workspace(migrated=False):
        manifest = restore_backup(file)
    click.echo(f"Restored {_contents(manifest)}, as of {manifest.created_at:%Y-%m-%d %H:%M} UTC.")
    with open_workspace():  # Again, for the key that the next start will use.
        try:
            decrypt(manifest.key_probe)
        except Unavailable:
            _warn(
                "The backup was made with another secret key. Set MONARK_SECRET_KEY as it was "
                "then, or enter stored secrets such as model keys again."
            )


def _contents(manifest: "Manifest") -> str:
    rows = sum(table.rows for table in manifest.tables.values())
    return f"{rows:,} rows and {manifest.files:,} {'file' if manifest.files == 1 else 'files'}"


def _warn(message: str) -> None:
    click.echo(f"Warning: {message}", err=True)
