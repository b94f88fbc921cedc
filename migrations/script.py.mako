"""${message}"""

import sqlalchemy as sa
from alembic import op

from myapp.core.db import Json, RowNumber, UtcDateTime

revision = ${repr(up_revision)}
down_revision = ${repr(down_revision)}


def upgrade() -> None:
    ${upgrades if upgrades else "pass"}
