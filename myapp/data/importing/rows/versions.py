"""What records held when they were exported, which tells an edited cell from an outdated one."""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import select

from myapp.core.audit.activity import Activity
from myapp.core.db import db
from myapp.core.db.many_rows import among
from myapp.data.access import ModelAccess
from myapp.data.importing.rows.writes import Write
from myapp.data.operations.earlier_values import conversions_since, point_of, values_at
from myapp.data.record_ids import record_id
from myapp.data.storage.store import Columns


def values_when_exported(live: ModelAccess, writes: Sequence[Write]) -> dict[int, Columns]:
    """By row of the file, the earlier values of the columns that have been written since."""
    outdated = {
        record_id(live.model.id, write.old["id"]): (write.number, write.exported_version)
        for write in writes
        if write.old and write.exported_version and write.exported_version < write.old["version"]
    }
    if outdated and conversions_since(live, 0):  # Earlier values may have to be converted.
        return {
            number: values_at(live, record, point_of(record, version))
            for record, (number, version) in outdated.items()
        }
    earlier: dict[int, Columns] = defaultdict(dict)
    updates = select(Activity).where(
        among(Activity.subject_id.expression, outdated),
        Activity.version > min((version for _, version in outdated.values()), default=0),
    )
    for row in db.session.scalars(updates.order_by(Activity.id.desc())) if outdated else ():
        number, version = outdated[row.subject_id]
        if row.action == "record.updated" and (row.version or 0) > version:
            earlier[number] |= row.entry.before or {}
    return earlier
