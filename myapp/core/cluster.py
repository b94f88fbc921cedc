"""What the machines around one PostgreSQL database must also share: the secret key and the uploads.

The database remembers both, so a machine that lacks one is noticed before anything is lost.
"""

import logging
from pathlib import Path

from myapp.core.db import on_sqlite
from myapp.core.db.transactions import lock, transaction
from myapp.core.errors import Conflict, FolderAway
from myapp.core.preferences import Preference
from myapp.core.settings import settings
from myapp.core.util.crypto import keyed_digest
from myapp.core.util.ids import new_id

log = logging.getLogger(__name__)

_KEY_DIGEST = Preference("server.key_digest", "")
# The name of an empty file among the uploads.
_FOLDER_MARK = Preference("server.folder_mark", "")


def join_workspace() -> None:
    """For a server or a worker that is starting. The first one sets what the others must match."""
    with transaction():
        lock("cluster")
        if _has_another_key():
            if key_was_generated():
                raise Conflict(
                    "This workspace uses another secret key than the one in this data folder. Give "
                    "every server and worker the same MONARK_DATA_DIR or MONARK_SECRET_KEY."
                )
            log.warning("MONARK_SECRET_KEY has changed. Restart every other process with it.")
        if _KEY_DIGEST.get() != key_digest():  # On SQLite too, for backups.
            _KEY_DIGEST.set(key_digest())
        if not (on_sqlite() or _FOLDER_MARK.get()):
            _FOLDER_MARK.set(new_id("workspace"))
            _mark().parent.mkdir(exist_ok=True)
            _mark().touch()
    for problem in cluster_problems():
        log.error(problem)


def cluster_problems() -> list[str]:
    """What this process lacks, in words for whoever runs it."""
    problems = []
    if _has_another_key():
        problems.append("The secret key differs from that of the process that started last.")
    if _lacks_uploads():
        problems.append(
            "This is not the data folder that holds the workspace's uploads, so files are refused "
            "here. Mount the shared one at MONARK_DATA_DIR. If it is lost for good, go on "
            f"without it by making the empty file {_mark()}"
        )
    return problems


def uploads_folder() -> Path:
    """Looked at on each use, because a mount can be missing after any restart."""
    if _lacks_uploads():
        raise FolderAway
    return settings().data_dir / "files"


def forget_machines() -> None:
    """For a restored workspace, whose key and folder are those that it next starts with."""
    for remembered in (_KEY_DIGEST, _FOLDER_MARK):
        if remembered.get():
            remembered.set("")


def key_was_generated() -> bool:
    """One that the host supplies is theirs to keep, and to change."""
    path = settings().data_dir / "secret_key"
    return path.exists() and path.read_text().strip() == settings().secret_key


def key_digest() -> str:
    return keyed_digest("which key").hex()[:16]


def served_key_digest() -> str:
    """Of the key that stored secrets need, which a command run without the server's settings lacks."""
    return _KEY_DIGEST.get() or key_digest()


def _has_another_key() -> bool:
    return not on_sqlite() and _KEY_DIGEST.get() not in ("", key_digest())


def _mark() -> Path:
    return settings().data_dir / "files" / _FOLDER_MARK.get()


def _lacks_uploads() -> bool:
    return not on_sqlite() and bool(_FOLDER_MARK.get()) and not _mark().exists()
