"""What `monark import` prints."""

import sys
from collections.abc import Iterator, Sequence

import click

from myapp.core.errors import choices, quoted
from myapp.core.util.text import counted, printable
from myapp.data.importing.files import Part
from myapp.data.importing.planning.plans import Plan, Target
from myapp.data.importing.schemas import Report, Sample, Survey
from myapp.data.importing.survey import left_out_notes
from myapp.data.model_schemas import FieldSpec


def print_plan(part: Part, plan: Plan, parts: Sequence[Part], *, is_recalled: bool) -> None:
    survey = part.survey
    _print(f"{part.name}: {survey.summary}" if len(parts) > 1 else survey.summary)
    width = max(len(target.column.name) for target in plan.targets)
    for target in plan.targets:
        _print(f"  {target.column.name:{width}}  ->  {target.field.key} ({_traits(plan, target)})")
    if isinstance(title := plan.title, FieldSpec):
        _print(
            f"  {'':{width}}  ->  {title.key} ({title.formula or f'numbered from {title.first}'}, title)"
        )
    read = {one.survey.reading.sheet for one in parts}
    if others := [name for name in survey.sheets if name not in read]:
        print_note(f"It reads the sheet {quoted(survey.reading.sheet)}, not {choices(others)}.")
    if is_recalled:
        ignored = [name for name, choice in part.choices.columns.items() if choice.ignore]
        without = f", without {choices(ignored)}" if ignored else ""
        print_note(f"It is read as this model's last file was{without}. --afresh forgets that.")
    for note in (*survey.notes, *left_out_notes(survey), *_hints(survey), *plan.notes):
        print_note(note)


def print_note(note: str) -> None:
    _print(f"Note: {note}")


def print_reports(parts: Sequence[Part], reports: Sequence[Report], *, dry_run: bool) -> None:
    problems = []
    for part, report in zip(parts, reports, strict=True):
        lead = f"{part.name}: " if len(parts) > 1 else ""
        problems += [f"{lead}{problem}" for problem in report.problems]
        problems += [f"And {counted(report.unlisted_rows, 'more bad row')}."] * bool(
            report.unlisted_rows
        )
    for problem in problems:
        _print(problem)
    if problems and not parts[0].choices.skip_bad_rows:
        rows = counted(sum(report.bad_rows for report in reports), "bad row")
        is_open = any(report.conflicts for report in reports) and not parts[0].choices.on_conflict
        settling = " --on-conflict says which value stays." if is_open else ""
        cause = f"Nothing was imported, because of {rows}, which --skip-bad-rows would leave out."
        raise click.ClickException(printable(f"{cause} {problems[0]}{settling}"))
    for report in reports:
        for sample in report.samples:
            _print(_sample(sample))
        name = f"{report.model}: " * (len(reports) > 1 or not dry_run)
        _print(f"{'Dry run, so nothing was saved: ' * dry_run}{name}{report.summary}.")
    if any(report.saved and (report.created or report.updated) for report in reports):
        _print(f"To take it back: monark import --undo {reports[0].change_id}")


def _traits(plan: Plan, target: Target) -> str:
    field, link = target.field, target.link
    traits = {
        f"relation to {'.'.join(filter(None, (link.model_key, link.by)))}"
        if link
        else field.type.name: True,
        field.currency or "": bool(field.currency),
        "percent": field.percent,
        "title": field is plan.title,
        "key": target in plan.key,
        "personal": field.personal,
        "new": bool(plan.access and target.spec),
    }
    return ", ".join(trait for trait, holds in traits.items() if holds)


def _hints(survey: Survey) -> Iterator[str]:
    """What the preview offers a button for."""
    for marker in survey.markers:
        yield f"{quoted(marker)} is read as text. If it stands for no value, pass it to --empty."
    for column in survey.columns:
        if example := column.unrounded:
            yield (
                f"The column {quoted(column.name)} has more places than the sheet shows, such as "
                f"{example.text} in row {example.row}. --round rounds them as it does."
            )


def _sample(sample: Sample) -> str:
    cells = (
        f"{one.label}: {f'{one.before} -> ' if one.before else ''}{one.after or 'empty'}"
        for one in sample.changes
    )
    return (
        f"  {sample.outcome}, row {sample.row}: {'; '.join(filter(None, (sample.title, *cells)))}"
    )


def _print(line: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    click.echo(printable(line).encode(encoding, "backslashreplace").decode(encoding))
