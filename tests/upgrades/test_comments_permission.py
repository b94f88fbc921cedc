"""Members of an older workspace may comment. Tokens with named scopes may not."""

import json
import sqlite3
from contextlib import closing

from myapp.accounts import directory
from tests.support.workspace import Workspace
from tests.upgrades.test_mended_tickets import kept_copy


def test_an_edited_member_role_is_given_the_permission(new_settings):
    settings, scopes = new_settings("sqlite"), "SELECT id, scopes FROM api_tokens"
    with closing(sqlite3.connect(kept_copy(settings))) as connection:
        with connection:
            edited = "UPDATE roles SET permissions = ? WHERE key IN ('member', 'viewer')"
            connection.execute(edited, [json.dumps(["wiki.read"])])
        before = connection.execute(scopes).fetchall()
        ws = Workspace(settings)
        assert connection.execute(scopes).fetchall() == before != []
    with ws.context():
        held = [directory.role_by_key(key).permissions for key in ("member", "viewer")]
    ws.engine.dispose()
    assert held == [{"wiki.read", "comments.write"}, {"wiki.read"}]
