"""How an area explains its activity entries to the areas that show, undo or react to them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement

from myapp.core.actor import Actor
from myapp.core.audit.activity import Entry


@dataclass(frozen=True)
class Link:
    title: str
    # A path inside the app, such as `/wiki/…`. Templates pass it through `app_path`.
    path: str | None = None


@dataclass(frozen=True)
class FieldChange:
    """One value before and after, as display text. None is "empty"."""

    label: str
    before: str | None
    after: str | None
    # Long text, best shown as a line diff.
    is_text: bool = False


@dataclass(frozen=True)
class Change:
    """An activity entry, holding only what one viewer may see of it."""

    action: str
    subject: Link
    fields: Sequence[FieldChange] = ()
    # Other subjects that took part, such as a merge's duplicates.
    related: Sequence[Link] = ()


@dataclass(frozen=True)
class SubjectType:
    """A kind of thing that activity is about: a record, a page, a role."""

    name: str
    # For each entry, in order: what this actor may see, or None if the subject is hidden.
    describe: Callable[[Actor, Sequence[Entry]], Sequence[Change | None]]
    # Links to those of the ids that the actor may open. Foreign and malformed ids are skipped.
    links: Callable[[Actor, Sequence[str]], Mapping[str, Link]] | None = None
    # Reverses an entry through the usual operations. Raises `Conflict`, saying why, where that
    # would overwrite a later change or is not possible.
    undo: Callable[[Actor, Entry], None] | None = None
    # Set where who acted is itself personal data, such as who registered for an event: whether a
    # viewer may know that others did.
    shows_who: Callable[[Actor], bool] | None = None
    # A model with `id` and `name`, where Ctrl+K should find these by name. `links` says for whom.
    named_in: Any = None
    # Given entries of one action, each of another subject, it reverses at once those that it can.
    # It returns the rest, for `undo`.
    undo_together: Callable[[Actor, Sequence[Entry]], Sequence[Entry]] | None = None
    # Which rows of the log are about something that a viewer may not even know to exist, if any.
    secret_from: Callable[[Actor], ColumnElement[bool] | None] | None = None
    # As `links`, for a kind that has a trash, with what is in it.
    links_with_trash: Callable[[Actor, Sequence[str]], Mapping[str, Link]] | None = None


@dataclass(frozen=True)
class Event:
    """An activity action that automations can fire on."""

    name: str
    label: str
    # The payload's keys, each with a few words on what it holds.
    fields: Mapping[str, str]
    # The payload as this actor may see it, or None if they may not see the subject. It is
    # called in the transaction of the change.
    payload: Callable[[Actor, Entry], dict[str, Any] | None]
    # The same for each of one write's entries, where that takes fewer queries.
    payloads: Callable[[Actor, Sequence[Entry]], Sequence[dict[str, Any] | None]] | None = None


def plain_subject(
    name: str,
    links: Callable[[Actor, Sequence[str]], Mapping[str, Link]],
    *,
    shows_who: Callable[[Actor], bool] | None = None,
) -> SubjectType:
    """A subject whose entries show, as they are, to whoever is given a link to it."""

    def describe(actor: Actor, entries: Sequence[Entry]) -> list[Change | None]:
        found = links(actor, [entry.subject_id for entry in entries])
        return [
            Change(entry.action, found[entry.subject_id], plain_changes(entry))
            if entry.subject_id in found
            else None
            for entry in entries
        ]

    return SubjectType(name, describe, links, shows_who=shows_who)


def shown_with(name: str, permission: str, describe: Callable[[Entry], Change]) -> SubjectType:
    """A kind of subject whose entries are all visible to those who hold one permission."""

    def describe_all(actor: Actor, entries: Sequence[Entry]) -> list[Change | None]:
        return [describe(entry) if actor.can(permission) else None for entry in entries]

    return SubjectType(name, describe_all)


def plain_changes(entry: Entry) -> list[FieldChange]:
    """The differences in an entry whose keys are labels and whose values are plain."""
    before, after = entry.before or {}, entry.after or {}
    return [
        FieldChange(
            key.replace("_", " ").capitalize(), _text(before.get(key)), _text(after.get(key))
        )
        for key in {**before, **after}
        if before.get(key) != after.get(key)
    ]


def _text(value: object) -> str | None:
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if isinstance(value, list):
        return ", ".join(map(str, value)) or None
    return None if value is None else str(value)
