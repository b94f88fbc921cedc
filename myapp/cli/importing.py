"""What `monark import` does."""

import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import click
import rich.console
import rich.progress

from myapp.accounts.actors import host_actor
from myapp.cli.import_reports import print_note, print_plan, print_reports
from myapp.core.actor import Actor
from myapp.core.errors import Invalid, choices, quoted
from myapp.core.settings import settings
from myapp.data.importing.files import InputFile, Part, tables_in, unzipped
from myapp.data.importing.formats import open_table
from myapp.data.importing.linking.proposals import with_proposals
from myapp.data.importing.planning import column_called, into_own_model
from myapp.data.importing.planning.memory import recalled_choices, recalled_reading
from myapp.data.importing.planning.plans import naming
from myapp.data.importing.running import prepare, run_import
from myapp.data.importing.schemas import Choices, Progress, Reading, Stage
from myapp.data.importing.survey import survey_table
from myapp.data.importing.undoing import undo_import
from myapp.data.names import model_key

_MARKS = {"point": ".", "comma": ",", ".": ".", ",": ","}


def import_tables(paths: Sequence[Path], options: dict[str, Any]) -> None:
    dry_run, link, afresh = (options.pop(name) for name in ("dry_run", "link", "afresh"))
    model, all_sheets = options.pop("model"), options.pop("all_sheets")
    with _naming_options(), ExitStack() as stack:
        actor, (reading, wanted) = (
            host_actor(),
            _arguments(options, may_add_title=link or not model),
        )
        given = [
            InputFile(click.format_filename(p.name), stack.enter_context(_seekable(p)))
            for p in paths
        ]
        files, others = stack.enter_context(unzipped(given))
        tables = tables_in(files, reading, all_sheets=all_sheets or (link and not model))
        if model and len(tables) > 1:
            raise Invalid.at(
                "model", "Leave it out: each of several tables is named after its file."
            )
        parts = []
        with _progress_bar() as progress:
            for position, sheet in tables:
                own = wanted.model_copy(
                    update={"model": model or model_key(sheet or files[position].stem)}
                )
                of_sheet = reading.model_copy(update={"sheet": sheet or reading.sheet})
                name = ", ".join(filter(None, (files[position].name, sheet)))
                with naming(name, is_needed=len(tables) > 1):
                    if not afresh:
                        of_sheet = recalled_reading(actor, own.model, files[position], of_sheet)
                    table = stack.enter_context(
                        open_table(files[position].path, files[position].name, of_sheet)
                    )
                    survey = survey_table(table, progress)
                    own = own if model else into_own_model(actor, survey, own)
                    parts.append(Part(name, table, of_sheet, survey, own))
            _share_out(wanted, parts)
            recalled = [] if afresh else [part for part in parts if _recall(actor, part)]
            for part, proposed in zip(
                parts, with_proposals(actor, parts, progress) if link else (), strict=False
            ):
                part.choices = proposed
        prepared = prepare(actor, [(part.name, part.survey, part.choices) for part in parts])
        for part, (plan, _) in zip(parts, prepared, strict=True):
            print_plan(part, plan, parts, is_recalled=part in recalled)
        if others:
            print_note(f"These files of the zip are left out: {choices(others)}.")
        with _progress_bar() as progress:
            reports = run_import(actor, parts, progress=progress, dry_run=dry_run)
        print_reports(parts, reports, dry_run=dry_run)


def undo(change_id: str) -> None:
    click.echo("Undone." + undo_import(host_actor(), "", change_id).remark)


def _recall(actor: Actor, part: Part) -> bool:
    recalled = recalled_choices(actor, part.survey, part.choices)
    part.choices = recalled or part.choices
    return recalled is not None


def _share_out(wanted: Choices, parts: Sequence[Part]) -> None:
    """Of several tables, each takes the options about its own columns. MODEL.COLUMN names one's."""
    used = set[str]()

    def own(part: Part, name: str) -> str | None:
        column = column_called(part.survey, name.removeprefix(f"{part.choices.model}."))
        used.update([name] if column else ())
        return column.name if column else None

    for part in parts if len(parts) > 1 else ():
        shared = {
            "columns": {
                mine: choice for name, choice in wanted.columns.items() if (mine := own(part, name))
            },
            "key": [mine for name in wanted.key if (mine := own(part, name))],
            "title": wanted.title and own(part, wanted.title),
        }
        part.choices = part.choices.model_copy(update=shared)
    named = {*wanted.columns, *wanted.key, *filter(None, [wanted.title])}
    if len(parts) > 1 and (unknown := named - used):
        raise Invalid(f"No file has a column {quoted(min(unknown))}.")


def _arguments(options: dict[str, Any], *, may_add_title: bool) -> tuple[Reading, Choices]:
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
    if reading["separator"] in ("tab", r"\t"):
        reading["separator"] = "\t"
    options |= {
        "model": "",
        "key": list(options["key"]),
        "zones": dict(pair.upper().partition("=")[::2] for pair in options["zones"]),
        "decimal_mark": _MARKS.get(options["decimal_mark"]),
        "columns": dict(columns),
        "may_add_title": may_add_title,
    }
    return Reading.parse(reading), Choices.parse(options)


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
