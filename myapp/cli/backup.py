"""`monark backup` and `monark restore`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from myapp.cli.context import open_workspace, workspace_as_it_is

if TYPE_CHECKING:
    from myapp.admin.backup.archive import Manifest

_KEY_INSIDE = (
    "It is not encrypted and holds the secret key, so whoever has it can read stored secrets and "
    "sign in as anyone. Keep it as you would a password."
)
_KEY_OUTSIDE = (
    "It is not encrypted. It does not hold the secret key, which stored secrets and second factors "
    "need: keep MONARK_SECRET_KEY, or the file secret_key in the data folder, as well."
)


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--without-key", is_flag=True, help="Leave the secret key out, to keep it apart.")
def backup(file: Path, without_key: bool) -> None:
    """Save the database, uploads and secret key in one private file. The server may be running."""
    from myapp.admin.backup.save import save_backup
    from myapp.core.errors import choices

    with workspace_as_it_is():
        saved = save_backup(file, with_key=not without_key)
    click.echo(f"Saved {_contents(saved.manifest)} in {file}.")
    click.echo(_KEY_INSIDE if saved.manifest.has_key else _KEY_OUTSIDE)
    if saved.missing_files:
        _warn(f"These uploads are not in the data folder: {choices(saved.missing_files)}.")
    if saved.foreign_tables:
        _warn(f"These tables are not Monark's, and are left out: {choices(saved.foreign_tables)}.")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def restore(file: Path) -> None:
    """Load a backup into an empty workspace, on either kind of database."""
    from myapp.admin.backup.restore import restore_backup
    from myapp.core.cluster import key_digest

    with open_workspace(migrated=False):
        manifest = restore_backup(file)
    click.echo(f"Restored {_contents(manifest)}, as of {manifest.created_at:%Y-%m-%d %H:%M} UTC.")
    with open_workspace():  # Again, for the key that the next start will use.
        if key_digest() == manifest.key_digest:
            click.echo("The secret key is the same as then. Start the server, or restart it.")
        else:
            cure = "Unset MONARK_SECRET_KEY" if manifest.has_key else "Set MONARK_SECRET_KEY to it"
            _warn(
                f"The backup was made with another secret key. {cure} before you start the server. "
                "Otherwise stored secrets, such as model keys, and second factors must be set again."
            )


def _contents(manifest: "Manifest") -> str:
    rows = sum(table.rows for table in manifest.tables.values())
    return f"{rows:,} rows and {manifest.files:,} {'file' if manifest.files == 1 else 'files'}"


def _warn(message: str) -> None:
    click.echo(f"Warning: {message}", err=True)
