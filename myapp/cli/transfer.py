"""`monark import` and `monark export`."""

import sys
from pathlib import Path
from typing import Any

import click

from myapp.cli.context import open_workspace


@click.command("import")
@click.argument(
    "file", type=click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)
)
@click.option("--model", metavar="KEY", required=True, help="It is made if it does not exist.")
@click.option("--title", metavar="COLUMN", help="What names each record of a new model.")
@click.option("--key", metavar="COLUMN", help="Update the records that have the same value here.")
@click.option(
    "--type",
    "types",
    metavar="COLUMN=TYPE",
    multiple=True,
    help="In place of the inferred type. Also decimal:EUR and relation:MODEL.",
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
@click.option("--header-row", type=int, metavar="N", help="Where the names are; 0 for none.")
@click.option("--every-row", is_flag=True, help="Rows that look like units or totals too.")
@click.option(
    "--keep-row", "keep_rows", type=int, metavar="N", multiple=True, help="Just this one."
)
@click.option(
    "--round", "round_as_shown", is_flag=True, help="Round numbers as a workbook shows them."
)
@click.option("--zone", "zones", metavar="NAME=OFFSET", multiple=True, help="Such as CST=-06:00.")
@click.option("--skip-bad-rows", is_flag=True, help="Import the others, and list these.")
@click.option("--fire-automations", is_flag=True, help="As if each record were saved by hand.")
@click.option("--dry-run", is_flag=True, help="Say what would happen, and change nothing.")
def import_file(file: Path, dry_run: bool, **options: Any) -> None:
    """Load a CSV, TSV, XLSX or JSON file, all or nothing. With - as FILE, read standard input."""
    from myapp.cli.importing import import_table

    with open_workspace():
        import_table(file, options, dry_run=dry_run)


@click.command()
@click.argument("key")
@click.option(
    "--format", type=click.Choice(["csv", "xlsx", "json"], case_sensitive=False), default="csv"
)
@click.option("--ids", is_flag=True, help="Start with each record's id, for `import --key id`.")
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
