"""Permissions laid out for ticking, as a role's page and a new token's both show them."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from myapp.core.permissions import Permission
from myapp.core.registry import permission_catalog


@dataclass
class GridRow:
    label: str
    # By the key of the broad permission that heads the column.
    cells: dict[str, Permission] = field(default_factory=dict)


@dataclass
class Group:
    title: str
    permissions: list[Permission] = field(default_factory=list)
    # Narrower permissions make a grid, such as each model by read, write and delete.
    columns: dict[str, str] = field(default_factory=dict)
    rows: dict[str, GridRow] = field(default_factory=dict)


def permission_groups(permissions: Iterable[Permission]) -> list[Group]:
    catalog = permission_catalog()
    groups: dict[str, Group] = {}
    for permission in permissions:
        title = catalog.get(permission.within or "", permission).group
        group = groups.setdefault(title, Group(title))
        if permission.within is None:
            group.permissions.append(permission)
            continue
        # The keys of a row differ only in their last word, while two rows may share a label.
        stem, _, verb = permission.key.rpartition("-")
        group.columns.setdefault(permission.within, verb.capitalize())
        row = group.rows.setdefault(stem or verb, GridRow(permission.group))
        row.cells[permission.within] = permission
    return sorted(groups.values(), key=lambda group: (not group.rows, group.title))
