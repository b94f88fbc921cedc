from collections.abc import Collection
from typing import Any

import wtforms
from sqlalchemy import ColumnElement, cast, func, select

from myapp.accounts import directory
from myapp.accounts.models import User
from myapp.core.db import on_sqlite
from myapp.core.errors import quoted
from myapp.core.util.formats import Formats
from myapp.data.permissions import PII
from myapp.data.types.alphabet import alphabetical
from myapp.data.types.base import BYTEWISE_TEXT, EQUALITY, Context, Field, FieldType, Labels, single


class UserType(FieldType):
    name, label, icon = "user", "Person", "person"
    operators = EQUALITY
    can_be_title = False
    is_reference = is_person = True
    cell = "person"
    default_hint = "A person’s full name, or @me for whoever adds the record."

    def parse(self, field: Field, value: Any, context: Context) -> str:
        """An id, `@me` or a name. An email too, from those who could not learn anything by it."""
        actor, people = context.actor, directory.people()
        text = single(value, "one person").strip()
        if text in people:
            return text
        wanted = text.casefold()
        if wanted == "@me" and actor.user_id:
            return actor.user_id
        found = [
            person.id
            for person in people.values()
            if person.name.casefold() == wanted
            or (person.email == wanted and (actor.can(PII) or person.id == actor.user_id))
        ]
        if len(found) > 1:
            raise ValueError(
                f"Several people are called {quoted(text)}. Use one of: {', '.join(found)}."
            )
        if not found:
            problem = f"{quoted(text)} is not a user here."
            if "@" in text[1:] and not actor.can(PII):
                problem = "Another person cannot be named by their email here, as it is personal."
            raise ValueError(f"{problem} Give a user's id, full name, or @me.")
        return found[0]

    def labels(self, field: Field, ids: Collection[str], context: Context) -> Labels:
        return {user_id: directory.name_of(user_id) for user_id in ids}

    def text(self, field: Field, shown: Any, labels: Labels, formats: Formats) -> str:
        return labels[shown]

    def operand_choices(self, field: Field) -> Labels:
        return {"@me": "Me"} | {person.id: person.name for person in directory.people().values()}

    def sort_key(self, column: ColumnElement[Any]) -> ColumnElement[Any]:
        name = alphabetical(cast(User.name, BYTEWISE_TEXT))
        if on_sqlite():
            return select(name).where(User.id == column).scalar_subquery()
        # Built once, where a subquery would be run again for each row.
        names = select(func.jsonb_object_agg(User.id, name)).scalar_subquery()
        return names.op("->>", return_type=BYTEWISE_TEXT)(column).collate("C")

    def widget(self, field: Field, context: Context, **settings: Any) -> wtforms.Field:
        people = [
            wtforms.SelectChoice(
                person.id, person.name if person.active else f"{person.name} (deactivated)"
            )
            for person in directory.people().values()
        ]
        return wtforms.SelectField(
            **settings, choices=[wtforms.SelectChoice(""), *people], validate_choice=False
        )
