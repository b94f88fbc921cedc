from functools import lru_cache
from typing import Literal, get_args

from myapp.core.guards import SomeOf
from myapp.core.permissions import MEMBER, MEMBER_AND_VIEWER, Permission

Action = Literal["read", "write", "delete"]
ACTIONS: tuple[Action, ...] = get_args(Action)

READ_SCHEMA = "data-models.read-schema"
MANAGE_SCHEMA = "data-models.manage-schema"
PII = "data-models:pii"


_VERBS = {"read": "Read", "write": "Create and change", "delete": "Delete and restore"}


def record_permission(action: Action, model_key: str | None = None) -> str:
    return f"data-models.{model_key + '-' if model_key else ''}record-{action}"


READ, WRITE, DELETE = (SomeOf(record_permission(action)) for action in ACTIONS)
WRITE_OR_DELETE = SomeOf(WRITE.permission, DELETE.permission)

PERMISSIONS = [
    Permission(READ_SCHEMA, "See the models and their fields", roles=MEMBER_AND_VIEWER),
    Permission(READ.permission, "Read records in all models", roles=MEMBER_AND_VIEWER),
    Permission(
        WRITE.permission, "Create and change records in all models", writes=True, roles=MEMBER
    ),
    Permission(
        DELETE.permission, "Delete and restore records in all models", writes=True, roles=MEMBER
    ),
    Permission(PII, "See and change personal fields in records", opt_in=True, roles=MEMBER),
    Permission(MANAGE_SCHEMA, "Create and change models and fields", writes=True),
]


@lru_cache(maxsize=4096)  # Every change of configuration asks for those of every model.
def model_permissions(
    key: str, name: str, limited_to: frozenset[str] | None = None
) -> tuple[Permission, ...]:
    return tuple(
        Permission(
            record_permission(action, key),
            f"{_VERBS[action]} records in {name}",
            writes=action != "read",
            within=record_permission(action),
            group=name,
            limited_to=limited_to,
        )
        for action in ACTIONS
    )
