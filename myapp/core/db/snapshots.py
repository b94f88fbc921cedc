"""Several reads that see one state of the database, while others go on writing."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from myapp.core.db.deadlines import no_read_deadline
from myapp.core.db.scope import connection, current_scope
from myapp.core.db.transactions import in_transaction
from myapp.core.settings import settings

_CHUNK_BYTES = 2**16


@contextmanager
def snapshot() -> Iterator[None]:
    """The block may not write, nor give its connection back. Nested, the outer one holds."""
    scope = current_scope()
    if scope.callbacks is not None or scope.in_snapshot:
        yield
        return
    using = connection()
    pooled = using.connection
    begin = "BEGIN" if scope.is_sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
    pooled.cursor().execute(begin)
    scope.in_snapshot = True
    try:
        yield
    finally:
        scope.in_snapshot = False
        # Not the session's own rollback, which would have it load its objects again.
        with suppress(using.dialect.loaded_dbapi.Error):  # A broken connection has ended it.
            if pooled.is_valid:
                pooled.commit()


def from_one_snapshot(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """A file whose chunks read the database as they are made, such as an export.

    It is finished on disk first. A slow reader then holds no snapshot open, which would keep
    SQLite's log growing and PostgreSQL's changes of schema waiting.
    """
    with tempfile.TemporaryFile(dir=settings().data_dir) as file:
        with snapshot(), no_read_deadline():
            file.writelines(chunks)
        if not in_transaction():
            current_scope().release()
        file.seek(0)
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk
