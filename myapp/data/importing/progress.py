"""A job's progress, kept in a file: nothing else can write to SQLite while an import does."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from myapp.core.settings import settings
from myapp.data.importing.schemas import Progress, Stage


@contextmanager
def publishing_progress(job_id: str) -> Iterator[Progress]:
    path = _path(job_id)
    path.parent.mkdir(exist_ok=True)
    draft = path.with_suffix(".next")

    def publish(stage: Stage, fraction: float) -> None:
        draft.write_text(f"{stage} {min(int(fraction * 100), 100)}")
        draft.replace(path)

    try:
        yield publish
    finally:
        path.unlink(missing_ok=True)


def read_progress(job_id: str) -> tuple[str, int | None]:
    """The stage, and the percentage of it that is done."""
    try:
        stage, percent = _path(job_id).read_text().split()
    except OSError:  # On a shared folder, a file that is being replaced may also be stale.
        return "Waiting", None
    return stage, int(percent)


def _path(job_id: str) -> Path:
    return settings().data_dir / "progress" / job_id
