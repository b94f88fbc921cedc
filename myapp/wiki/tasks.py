from datetime import timedelta

from sqlalchemy import exists

from myapp.core.db.transactions import transaction
from myapp.core.files import StoredFile, delete_files
from myapp.core.util import clock
from myapp.wiki import staging
from myapp.wiki.access import lock_wiki
from myapp.wiki.area import wiki
from myapp.wiki.models import Reference
from myapp.wiki.operations.files import WIKI_FILES

# Long, because a draft that shows the file may be waiting in someone's browser.
KEEP_UNUSED_FILES = timedelta(days=90)

wiki.every(seconds=60)(staging.discard_abandoned)


@wiki.every(seconds=86_400)
@transaction()
def prune_unused_files() -> None:
    """Remove the uploads that no revision of any page shows, those in the trash included."""
    lock_wiki()
    is_old = StoredFile.created_at < clock.now() - KEEP_UNUSED_FILES
    delete_files(WIKI_FILES & is_old & ~exists().where(Reference.target_id == StoredFile.id))
