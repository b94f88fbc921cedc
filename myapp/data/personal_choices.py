"""A personal field's choices are personal too, since they may have been made from its values.

Without `data-models:pii` they are not shown, and none can be set: being accepted would confirm a
guess. So that such a caller can still create a record, the field is not required of them.
"""

from myapp.core.actor import Actor
from myapp.core.errors import Forbidden
from myapp.data.permissions import PII
from myapp.data.types.base import Field


def hides_choices(actor: Actor, field: Field) -> bool:
    return field.personal and field.type.has_choices and not actor.can(PII)


def may_fill_in(actor: Actor, field: Field) -> bool:
    """On a new record. A clash with a unique value would confirm a guess as well."""
    if field.computed:
        return False
    return not (field.personal and (field.unique or field.type.has_choices)) or actor.can(PII)


def check_sees_choices(actor: Actor, field: Field) -> None:
    if hides_choices(actor, field):
        raise Forbidden(f"The choices of {field.label} are personal, so this needs {PII}.")
