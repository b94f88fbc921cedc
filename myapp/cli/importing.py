"""What `monark import` does, and what it prints."""

import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
import rich.console
import rich.progress

from myapp.accounts.actors import host_actor
from myapp.core.errors import Invalid, choices, quoted
from myapp.core.settings import settings
from myapp.core.util.text import counted, printable
from myapp.data.importing.formats import open_table
from myapp.data.importing.planning import Plan
from myapp.data.importing.running import prepare, run_import
from myapp.data.importing.schemas import Choices, Progress, Reading, Report, Stage, Survey
from myapp.data.importing.survey import left_out_notes, survey_table

_MARKS = {"point": ".", "comma": ",", ".": ".", ",": ","}


def import_table(file: Path, options: dict[str, Any], *, dry_run: bool) -> None:
    with _naming_options(), _seekable(file) as path:
        actor, (reading, wanted) = host_actor(), _arguments(options)
        with open_table(path, file.name, reading) as table:
            with _progress_bar() as progress:
                survey = survey_table(table, progress)
            _print_plan(survey, prepare(actor, survey, wanted)[0])
            with _progress_bar() as progress:
                report = run_import(
                    actor,
                    table,
                    survey,
                    wanted,
                    name=click.format_filename(file.name),
                    progress=progress,
                    dry_run=dry_run,
                )
        _print_report(report, wanted, dry_run)


def _arguments(options: dict[str, Any]) -> tuple[Reading, Choices]:
    columns: dict[str, dict[str, object]] = defaultdict(dict)
    for setting, option in (("type", "types"), ("field", "maps")):
        for pair in options.pop(option):
            column, _, value = pair.rpartition("=")
            if not column or not value:
                raise Invalid.at(option.rstrip("s"), f"Write it as COLUMN={setting.upper()}.")
            columns[column][setting] = value
    if both := set(options["personal"]) & set(options["not_personal"]):
        raise Invalid.at("not_personal", f"{quoted(both.pop())} is named by --personal too.")
    for column in options.pop("not_personal"):
        columns[column]["personal"] = False
    for setting in ("personal", "ignore"):
        for column in options.pop(setting):
            columns[column][setting] = True
    reading = {name: options.pop(name) for name in Reading.model_fields}
    reading |= {name: list(reading[name]) for name in ("empty", "keep_rows")}
    options["zones"] = dict(pair.upper().partition("=")[::2] for pair in options["zones"])
    if reading["separator"] in ("tab", r"\t"):
        reading["separator"] = "\t"
    options["decimal_mark"] = _MARKS.get(options["decimal_mark"])
    return Reading.parse(reading), Choices.parse(options | {"columns": dict(columns)})


@contextmanager
def _naming_options() -> Iterator[None]:
    try:
        yield
    except Invalid as error:
        declared = click.get_current_context().command.params
        options = {option.name: option.opts[0] for option in declared}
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
            field.currency or "": bool(field.currency),
            "percent": field.percent,
            "title": field is plan.title,
            "key": target is plan.key,
            "personal": field.personal,
            "new": bool(plan.access and target.spec),
        }
        held = ", ".join(trait for trait, holds in traits.items() if holds)
        _print(f"  {target.column.name:{width}}  ->  {field.key} ({held})")
    for note in (*survey.notes, *left_out_notes(survey), *_hints(survey), *plan.notes):
        _print(f"Note: {note}")


def _hints(survey: Survey) -> Iterator[str]:
    """What the preview offers a button for."""
    if others := [name for name in survey.sheets if name != survey.reading.sheet]:
        yield f"Only the sheet {quoted(survey.reading.sheet)} is read, not {choices(others)}."
    for marker in survey.markers:
        yield f"{quoted(marker)} is read as text. If it stands for no value, pass it to --empty."
    for column in survey.columns:
        if example := column.unrounded:
            yield (
                f"The column {quoted(column.name)} has more places than the sheet shows, such as "
                f"{example.text} in row {example.row}. --round rounds them as it does."
            )


def _print_report(report: Report, wanted: Choices, dry_run: bool) -> None:
    for problem in report.problems:
        _print(str(problem))
    if report.unlisted_rows:
        _print(f"And {counted(report.unlisted_rows, 'more bad row')}.")
    if report.bad_rows and not wanted.skip_bad_rows:
        raise click.ClickException(
            printable(
                f"Nothing was imported, because of {counted(report.bad_rows, 'bad row')}, which "
                f"--skip-bad-rows would leave out. {report.problems[0]}"
            )
        )
    _print(f"{'Dry run, so nothing was saved' if dry_run else report.model}: {report.summary}.")


def _print(line: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    click.echo(printable(line).encode(encoding, "backslashreplace").decode(encoding))
