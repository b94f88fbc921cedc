"""`monark import` and `monark export`."""

import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, get_args

import click
import rich.console
import rich.progress

from myapp.accounts.actors import host_actor
from myapp.cli.context import open_workspace
from myapp.core.errors import Invalid
from myapp.core.settings import settings
from myapp.data.exporting.operations import FORMATS, ExportRecords, export_records
from myapp.data.importing.formats import open_table
from myapp.data.importing.planning import Plan
from myapp.data.importing.running import prepare, run_import
from myapp.data.importing.schemas import Choices, Progress, Reading, Report, Stage, Survey, counted
from myapp.data.importing.survey import survey_table
from myapp.data.notation import DateOrder

_MARKS = {"point": ".", "comma": ",", ".": ".", ",": ","}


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
@click.option("--map", "maps", metavar="COLUMN=FIELD", multiple=True, help="Fill this field.")
@click.option("--ignore", metavar="COLUMN", multiple=True, help="Leave it out.")
@click.option("--add-fields", is_flag=True, help="Add a field for each column that has none.")
@click.option("--date-order", type=click.Choice(get_args(DateOrder), case_sensitive=False))
@click.option("--decimal-mark", type=click.Choice(list(_MARKS)), metavar="[point|comma]")
@click.option("--empty", metavar="TEXT", multiple=True, help="Read this as no value, such as n/a.")
@click.option("--encoding", metavar="NAME", help="In place of the detected one.")
@click.option("--separator", metavar="CHARACTER", help="In place of the detected one, or tab.")
@click.option("--sheet", metavar="NAME", help="Of a workbook.  [default: the first table]")
@click.option("--header-row", type=int, metavar="N", help="Where the names are; 0 for none.")
@click.option("--every-row", is_flag=True, help="Rows that look like units or totals too.")
@click.option("--skip-bad-rows", is_flag=True, help="Import the others, and list these.")
@click.option("--fire-automations", is_flag=True, help="As if each record were saved by hand.")
@click.option("--dry-run", is_flag=True, help="Say what would happen, and change nothing.")
def import_file(file: Path, dry_run: bool, **options: Any) -> None:
    """Load a CSV, TSV, XLSX or JSON file, all or nothing. With - as FILE, read standard input."""
    with open_workspace(), _naming_options(), _seekable(file) as path:
        actor, (reading, wanted) = host_actor(), _arguments(options)
        with open_table(path, file.name, reading) as table:
            with _progress_bar() as progress:
                survey = survey_table(table, progress)
            _print_plan(survey, prepare(actor, survey, wanted)[0])
            with _progress_bar() as progress:
                report = run_import(
                    actor, table, survey, wanted, name=file.name, progress=progress, dry_run=dry_run
                )
        _print_report(report, wanted, dry_run)


@click.command()
@click.argument("key")
@click.option("--format", type=click.Choice(FORMATS, case_sensitive=False), default="csv")
@click.option("--ids", is_flag=True, help="Start with each record's id, for `import --key id`.")
@click.option("--bom", is_flag=True, help="Mark a CSV file as UTF-8, which Excel needs.")
def export(**options: Any) -> None:
    """Write all of a model's records to standard output, personal fields included."""
    if options["format"] == "xlsx" and sys.stdout.isatty():
        raise click.ClickException(f"Send the workbook to a file: > {options['key']}.xlsx")
    with open_workspace():
        sys.stdout.buffer.writelines(export_records(host_actor(), ExportRecords.parse(options)))
        sys.stdout.buffer.flush()


def _arguments(options: dict[str, Any]) -> tuple[Reading, Choices]:
    columns: dict[str, dict[str, object]] = defaultdict(dict)
    for setting, option in (("type", "types"), ("field", "maps")):
        for pair in options.pop(option):
            column, _, value = pair.rpartition("=")
            if not column or not value:
                raise Invalid.at(option.rstrip("s"), f"Write it as COLUMN={setting.upper()}.")
            columns[column][setting] = value
    for setting in ("personal", "ignore"):
        for column in options.pop(setting):
            columns[column][setting] = True
    reading = {name: options.pop(name) for name in Reading.model_fields}
    reading["empty"] = list(reading["empty"])
    if reading["separator"] in ("tab", r"\t"):
        reading["separator"] = "\t"
    options["decimal_mark"] = _MARKS.get(options["decimal_mark"])
    return Reading.parse(reading), Choices.parse(options | {"columns": dict(columns)})


@contextmanager
def _naming_options() -> Iterator[None]:
    try:
        yield
    except Invalid as error:
        options = {option.name: option.opts[0] for option in import_file.params}
        named = {options.get(name, name): problem for name, problem in error.fields.items()}
        raise (Invalid.of(named) if named else error) from None


@contextmanager
def _seekable(file: Path) -> Iterator[Path]:
    """The file is read more than once, which a pipe does not allow."""
    if file.is_file():
        yield file
        return
    with (
        click.open_file(str(file), "rb") as source,
        tempfile.NamedTemporaryFile(dir=settings().data_dir) as copy,
    ):
        shutil.copyfileobj(source, copy)
        copy.flush()
        yield Path(copy.name)


@contextmanager
def _progress_bar() -> Iterator[Progress]:
    console = rich.console.Console(stderr=True)
    with rich.progress.Progress(
        console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("", total=1)

        def advance(stage: Stage, fraction: float) -> None:
            bar.update(task, description=stage, completed=fraction)

        yield advance


def _print_plan(survey: Survey, plan: Plan) -> None:
    _print(survey.summary)
    width = max(len(target.column.name) for target in plan.targets)
    for target in plan.targets:
        field = target.field
        traits = {
            field.type.name: True,
            field.options.get("currency", ""): "currency" in field.options,
            "title": field is plan.title,
            "key": target is plan.key,
            "personal": field.personal,
            "new": bool(plan.reach and target.spec),
        }
        held = ", ".join(trait for trait, holds in traits.items() if holds)
        _print(f"  {target.column.name:{width}}  ->  {field.key} ({held})")
    for note in (*survey.notes, *plan.notes):
        _print(f"Note: {note}")


def _print_report(report: Report, wanted: Choices, dry_run: bool) -> None:
    for problem in report.problems:
        _print(str(problem))
    if report.unlisted_rows:
        _print(f"And {counted(report.unlisted_rows, 'more bad row')}.")
    if report.bad_rows and not wanted.skip_bad_rows:
        raise click.ClickException(
            _printable(
                f"Nothing was imported, because of {counted(report.bad_rows, 'bad row')}, which "
                f"--skip-bad-rows would leave out. {report.problems[0]}"
            )
        )
    _print(f"{'Dry run, so nothing was saved' if dry_run else report.model}: {report.summary}.")


def _print(line: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    click.echo(_printable(line).encode(encoding, "backslashreplace").decode(encoding))


def _printable(text: str) -> str:
    """A file's text must not drive the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
