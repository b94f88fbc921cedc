"""Removes what a model held. Once its definition is gone, no door shows any of that."""

from sqlalchemy import delete, select, update

from myapp.core.audit.activity import Activity
from myapp.core.db import db
from myapp.core.files import StoredFile, delete_files
from myapp.data.catalog import Model
from myapp.data.long_work.follow_ups import State, follow_up
from myapp.data.long_work.history import next_entries
from myapp.data.long_work.removal import remove_links, remove_table
from myapp.data.long_work.running import is_large, later, then
from myapp.data.models import Task
from myapp.data.storage import tables

_BLANK = update(Activity).values(before=None, after=None)
# Each is also removed from the disk.
_FILES_A_STEP = 200


def erase_contents(model: Model) -> None:
    # Its fields' entries and tasks too, since choices may have been made from its values.
    of_fields = Activity.subject_id == str(model.id), Activity.action.startswith("field.")
    db.session.connection().execute(_BLANK.where(*of_fields))
    db.session.execute(delete(Task).filter_by(model_id=model.id))
    then(model, _erase_history, {"model": model.id})
    then(model, _erase_files, {"model": model.id})
    if is_large(model):
        later(model, remove_table, {"name": model.table.name})
    else:
        tables.drop_table(model.search)
    for field in model.every_field:
        if field.type.has_target:
            then(model, remove_links, {"link_set": field.link_set})


@follow_up("erase history", blocking=False)
def _erase_history(state: State, count: int) -> State | None:
    entries, rest = next_entries(state, count)
    db.session.connection().execute(_BLANK.where(Activity.id.in_([one.id for one in entries])))
    return rest


@follow_up("erase files", blocking=False)
def _erase_files(state: State, _count: int) -> State | None:
    owned = StoredFile.owner_id.startswith(f"rec_{state['model']}_", autoescape=True)
    ids = db.session.scalars(select(StoredFile.id).where(owned).limit(_FILES_A_STEP)).all()
    delete_files(StoredFile.id.in_(ids))
    return state if len(ids) == _FILES_A_STEP else None
