"""Several reads that see one state of the database, while others go on writing."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from myapp.core.db import db
from myapp.core.db.deadlines import no_read_deadline
from myapp.core.db.transactions import in_transaction
from myapp.core.settings import settings

# A key in `Session.info`.
_OPEN = "snapshot"
_CHUNK_BYTES = 2**16


@contextmanager
def snapshot() -> Iterator[None]:
    """The block may not write, nor give its connection back. Nested, the outer one holds."""
    session = db.session()
    if in_transaction() or _OPEN in session.info:
        yield
        return
    connection = session.connection()
    driver, is_sqlite = connection.connection, connection.dialect.name == "sqlite"
    begin = "BEGIN" if is_sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
    driver.cursor().execute(begin)
    session.info[_OPEN] = True
    try:
        yield
    finally:
        session.info.pop(_OPEN, None)
        # Not the session's own rollback, which would have it load its objects again.
        with suppress(connection.dialect.loaded_dbapi.Error):  # A broken connection has ended it.
            if driver.is_valid:
                driver.commit()


def from_one_snapshot(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """A file whose chunks read the database as they are made, such as an export.

    It is finished on disk first. A slow reader then holds no snapshot open, which would keep
    SQLite's log growing and PostgreSQL's changes of schema waiting.
    """
    with tempfile.TemporaryFile(dir=settings().data_dir) as file:
        with snapshot(), no_read_deadline():
            file.writelines(chunks)
        if not in_transaction():
            db.session.commit()  # Which gives the connection back.
        file.seek(0)
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk
