"""The registry of dependents. An area joins it with `@finds_dependents`, in a module that workers
and commands load too.

A finder only reads, so the same call serves the preview and the change, which cannot disagree.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from myapp.core.audit.subjects import Link
from myapp.core.errors import Conflict, Invalid
from myapp.core.util.ids import digest
from myapp.data.dependents.edit import FieldEdit


@dataclass(frozen=True)
class Dependent:
    """Something that uses a field, and what an edit of the field would do to it."""

    # Such as "Saved view".
    kind: str
    # As the actor may see it.
    link: Link
    # What does not follow, in sentences for the preview.
    problem: str | None = None
    # Whether that stops the edit.
    blocks: bool = False
    # Brings it up to date, in the edit's transaction.
    follow: Callable[[], object] | None = None


Finder = Callable[[FieldEdit], Iterable[Dependent]]

_FINDERS: list[Finder] = []


def finds_dependents(finder: Finder) -> Finder:
    """The finder yields all that use the field, whether or not this edit touches them."""
    _FINDERS.append(finder)
    return finder


def dependents_of(edit: FieldEdit) -> list[Dependent]:
    """Those that stop the edit come first, then those that do not follow it."""
    found = [dependent for finder in _FINDERS for dependent in finder(edit)]
    return sorted(
        found, key=lambda one: (not one.blocks, not one.problem, one.kind, one.link.title)
    )


def checked_dependents(edit: FieldEdit, argument: str | None = None) -> list[Dependent]:
    """Refuses, blaming `argument`, if one of them stops the edit."""
    dependents = dependents_of(edit)
    if problems := " ".join(dict.fromkeys(one.problem or "" for one in dependents if one.blocks)):
        raise Invalid.at(argument, problems) if argument else Invalid(problems)
    return dependents


def fingerprint_of(dependents: Iterable[Dependent]) -> str:
    """Of what a person was warned about, so that accepting that accepts nothing else."""
    return digest(repr([(one.kind, one.link, one.problem) for one in dependents if one.problem]))


def carry_over(
    edit: FieldEdit, argument: str | None = None, *, accepted: str | None = None
) -> None:
    """Call it in the transaction that makes the edit, with the model locked.

    `accepted` is the fingerprint of an earlier preview, if that must still hold.
    """
    dependents = checked_dependents(edit, argument)
    if accepted not in (None, fingerprint_of(dependents)):
        raise Conflict("What uses this field has changed since the preview. Look again.")
    for dependent in dependents:
        if dependent.follow:
            dependent.follow()
