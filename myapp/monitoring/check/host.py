"""What can be checked without the database: the settings, the data folder, Redis and mail."""

import os
import shutil
import stat
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path

from myapp.core.errors import choices
from myapp.core.net.mail import MailError, mail_is_set_up, try_mail_server
from myapp.core.settings import Settings, settings
from myapp.monitoring import probes
from myapp.monitoring.check.findings import Finding, fault, warning

LOW_MEGABYTES = 1024
FULL_MEGABYTES = 100


def check_host() -> Iterator[Finding]:
    yield from _misspelt_settings()
    yield _folder()
    yield _disk()
    yield _redis()
    yield _mail()


def _misspelt_settings() -> Iterator[Finding]:
    known = [name.upper() for name in Settings.model_fields]
    for variable in sorted(os.environ):
        name = variable.upper().removeprefix("MONARK_")
        if name != variable.upper() and name not in known:
            near = get_close_matches(name, known, n=1)
            advice = (
                f"Did you mean MONARK_{near[0]}?" if near else "Unless a plugin does, unset it."
            )
            yield warning("Settings", f"Monark does not read {variable}", advice)


def _folder() -> Finding:
    topic, folder = "Data folder", settings().data_dir
    if problem := probes.folder_problem():
        advice = "Run Monark as the user who owns it, on a disk that is writable and has room."
        return fault(topic, f"{folder} cannot be written: {problem}", advice)
    own = folder.stat()
    contents = {path: path.stat() for path in _kept_paths() if path.exists()}
    hand_over = f"Run `chown -R {own.st_uid} {folder}`, and run every command as that user."
    if closed := [path.name for path in contents if not os.access(path, os.R_OK | os.W_OK)]:
        return fault(topic, f"this user cannot use {choices(closed)}", hand_over)
    # After one command under sudo, the service can no longer open what that made.
    if own.st_uid and (roots := [path.name for path, one in contents.items() if not one.st_uid]):
        return fault(topic, f"root owns {choices(roots)}", hand_over)
    exposed = [path.name for path, one in contents.items() if one.st_mode & stat.S_IROTH]
    if exposed and own.st_mode & stat.S_IXOTH:
        text = f"every user of this machine can read {choices(exposed)}"
        return warning(topic, text, f"Run `chmod o-rwx {folder}`.")
    return Finding(topic, f"{folder} is writable and private")


def _kept_paths() -> list[Path]:
    folder = settings().data_dir
    return [folder / "secret_key", folder / "files", folder / "broker", *folder.glob("*.db*")]


def _disk() -> Finding:
    free = shutil.disk_usage(settings().data_dir).free // 2**20
    text = f"{free:,} MB free"
    if free >= LOW_MEGABYTES:
        return Finding("Disk", text)
    report = fault if free < FULL_MEGABYTES else warning
    return report("Disk", text, "Make room: on a full disk, changes and uploads are refused.")


def _redis() -> Finding:
    if not settings().redis_url:
        return Finding("Redis", "not used")
    if problem := probes.redis_problem():
        return fault("Redis", problem, "Start Redis, or correct MONARK_REDIS_URL.")
    return Finding("Redis", "answers")


def _mail() -> Finding:
    if not mail_is_set_up():
        return Finding("Mail", "not set up, so admins pass on invitations and password links")
    try:
        try_mail_server()
    except MailError as error:
        return fault("Mail", error.message.rstrip("."), "Start it, or correct MONARK_MAIL_URL.")
    return Finding("Mail", "the server answers")
