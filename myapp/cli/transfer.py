"""`monark import` and `monark export`."""

import sys
from pathlib import Path
from typing import Any

import click

from myapp.cli.context import open_workspace


@click.command("import")
@click.argument(
    "files", nargs=-1, type=click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)
)
@click.option(
    "--model", metavar="KEY", help="It is made if it does not exist.  [default: the file's name]"
)
@click.option("--link", is_flag=True, help="Take the keys and relations that the values bear out.")
@click.option("--title", metavar="COLUMN", help="What names each record of a new model.")
@click.option(
    "--key",
    metavar="COLUMN",
    multiple=True,
    help="Update the records that have the same value here.",
)
@click.option(
    "--type",
    "types",
    metavar="COLUMN=TYPE",
    multiple=True,
    help="In place of the inferred type. Also decimal:EUR, relation:MODEL and relation:MODEL.FIELD.",
)
@click.option("--personal", metavar="COLUMN", multiple=True, help="Make its field personal.")
@click.option(
    "--not-personal", metavar="COLUMN", multiple=True, help="Though it seems to be personal."
)
@click.option("--map", "maps", metavar="COLUMN=FIELD", multiple=True, help="Fill this field.")
@click.option("--ignore", metavar="COLUMN", multiple=True, help="Leave it out.")
@click.option("--add-fields", is_flag=True, help="Add a field for each column that has none.")
@click.option("--date-order", type=click.Choice(["dmy", "mdy"], case_sensitive=False))
@click.option(
    "--decimal-mark", type=click.Choice(["point", "comma", ".", ","]), metavar="[point|comma]"
)
@click.option("--empty", metavar="TEXT", multiple=True, help="Read this as no value, such as n/a.")
@click.option("--encoding", metavar="NAME", help="In place of the detected one.")
@click.option("--separator", metavar="CHARACTER", help="In place of the detected one, or tab.")
@click.option("--sheet", metavar="NAME", help="Of a workbook.  [default: the first table]")
@click.option("--all-sheets", is_flag=True, help="Make a model of each.")
@click.option("--header-row", type=int, metavar="N", help="Where the names are; 0 for none.")
@click.option("--every-row", is_flag=True, help="Rows that look like units or totals too.")
@click.option(
    "--keep-row", "keep_rows", type=int, metavar="N", multiple=True, help="Just this one."
)
@click.option(
    "--round", "round_as_shown", is_flag=True, help="Round numbers as a workbook shows them."
)
@click.option("--zone", "zones", metavar="NAME=OFFSET", multiple=True, help="Such as CST=-06:00.")
@click.option("--afresh", is_flag=True, help="Not as the model's last file was read.")
@click.option(
    "--on-conflict",
    type=click.Choice(["keep", "overwrite"]),
    help="For a cell of an export that was changed here too.",
)
@click.option("--skip-bad-rows", is_flag=True, help="Import the others, and list these.")
@click.option("--fire-automations", is_flag=True, help="As if each record were saved by hand.")
@click.option("--dry-run", is_flag=True, help="Say what would happen, and change nothing.")
@click.option("--undo", metavar="ID", help="Take an earlier import back, in place of a new one.")
def import_file(files: tuple[Path, ...], undo: str | None, **options: Any) -> None:
    """Load CSV files, workbooks, JSON or a zip of them, all or nothing. - is standard input."""
    from myapp.cli import importing

    if bool(files) == bool(undo) or (undo and options["dry_run"]):
        raise click.UsageError("Name the files to import, or else only --undo.")
    with open_workspace():
        if undo:
            importing.undo(undo)
        else:
            importing.import_tables(files, options)


@click.command()
@click.argument("key")
@click.option(
    "--format", type=click.Choice(["csv", "xlsx", "json"], case_sensitive=False), default="csv"
)
@click.option("--ids", is_flag=True, help="Start with each record's id, for `import --key id`.")
@click.option(
    "--versions", is_flag=True, help="Ids and versions, so that only edited cells import."
)
@click.option("--bom", is_flag=True, help="Mark a CSV file as UTF-8, which Excel needs.")
def export(**options: Any) -> None:
    """Write all of a model's records to standard output, personal fields included."""
    from myapp.accounts.actors import host_actor
    from myapp.core.db.snapshots import from_one_snapshot
    from myapp.data.exporting.operations import ExportRecords, export_records

    if options["format"] == "xlsx" and sys.stdout.isatty():
        raise click.ClickException(f"Send the workbook to a file: > {options['key']}.xlsx")
    with open_workspace():
        chunks = export_records(host_actor(), ExportRecords.parse(options))
        sys.stdout.buffer.writelines(from_one_snapshot(chunks))
        sys.stdout.buffer.flush()
