"""`make migration`: drafts a migration by comparing the models with a newly migrated database."""

import sys
import tempfile
from pathlib import Path

from myapp.core.db.migrate import write_revision
from myapp.core.settings import Settings
from myapp.factory import create_app

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        app = create_app(Settings(data_dir=Path(folder), database_url=""))
        with app.app_context():
            write_revision(sys.argv[1])
