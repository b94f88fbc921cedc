"""A workspace under test, its fixed cast, and the doors into it."""

import os
import shutil
import sqlite3
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache

from click.testing import CliRunner
from flask import session
from flask.testing import FlaskClient
from flask_wtf.csrf import generate_csrf
from sqlalchemy import insert, select, text

from myapp.accounts.actors import actor_for, host_actor
from myapp.accounts.models import User
from myapp.accounts.operations.roles import set_role
from myapp.accounts.operations.tokens import issue_token
from myapp.accounts.operations.users import add_user
from myapp.accounts.passwords import hash_password
from myapp.accounts.schemas import NewToken, NewUser, SetRole
from myapp.accounts.sessions import start_session
from myapp.cli import monark
from myapp.core.audit.activity import Activity
from myapp.core.db import Base, db
from myapp.core.db.transactions import transaction
from myapp.core.jobs.broker import WAKER
from myapp.core.jobs.runner import run_due_jobs
from myapp.core.registry import registry
from myapp.core.tools import invoke
from myapp.core.util import codec
from myapp.factory import built_in_areas, create_app
from tests.support.servers import as_environment
from tests.support.statements import on_each_statement

# A command assembles the app without views, and Flask lets none be added after that.
built_in_areas()

PASSWORD = "correct horse battery"
CAST = {
    "admin": ["admin"],
    "member": ["member"],
    "teammate": ["member"],
    "viewer": ["viewer"],
    "outsider": [],
}


@dataclass(frozen=True)
class Someone:
    id: str
    email: str
    name: str


@cache
def _password_hash():
    return hash_password(PASSWORD)


class Browser(FlaskClient):
    """Sends the CSRF token in forms, or as our scripts do when the body is JSON."""

    csrf_token = None

    def open(self, *args, **kwargs):
        if self.csrf_token and kwargs.get("method", "GET") != "GET":
            if "json" in kwargs:
                kwargs["headers"] = {"X-CSRFToken": self.csrf_token, **kwargs.get("headers", {})}
            elif isinstance(kwargs.get("data", {}), dict):
                kwargs["data"] = {"csrf_token": self.csrf_token, **kwargs.get("data", {})}
        return super().open(*args, **kwargs)


class Workspace:
    """Has `admin`, `member`, `teammate`, `viewer` and `outsider` (no role), all with `PASSWORD`."""

    def __init__(self, settings, plugins=()):
        self.settings = settings
        self.app = create_app(settings, plugins=plugins)
        self.app.testing = True
        self.app.extensions[WAKER] = lambda: None  # Tests call `run_jobs`, or start a real worker.
        with self.context():
            self.engine = db.engine

    def context(self):
        """For arranging things through operations. Make no request inside it."""
        return self.app.app_context()

    def add_user(self, name, roles=("member",)):
        with self.context(), transaction():
            email = f"{name}@example.com"
            user = add_user(
                host_actor(), NewUser(email=email, name=name.title(), roles=list(roles))
            )
            user.password_hash = _password_hash()
            return Someone(user.id, user.email, user.name)

    def add_cast(self):
        for name, roles in CAST.items():
            setattr(self, name, self.add_user(name, roles))

    def set_role(self, key, *permissions):
        """Create or replace a role, and return its id."""
        with self.context():
            return set_role(host_actor(), SetRole(key=key, permissions=list(permissions))).id

    @contextmanager
    def acting_as(self, user):
        """Yields the user as a person on a page, for calling operations that have no tool."""
        with self.context():
            yield actor_for(user.id, "web")

    def call(self, user, tool, arguments=None, *, scopes=None, opt_ins=()):
        """Run a tool as the user's agent, and return its JSON. A refusal raises."""
        with self.context():
            scopes = None if scopes is None else tuple(scopes)
            actor = actor_for(user.id, "cli", scopes=scopes, opt_ins=tuple(opt_ins))
            result = invoke(actor, registry().tool(tool), arguments or {})
            return codec.loads(codec.dumps(result.model_dump()))

    def token(self, user, *scopes):
        with self.context():
            return issue_token(host_actor(), user.id, NewToken(scopes=list(scopes)))

    def with_token(self, user, *scopes):
        """A client that sends a new token of the user's."""
        client = self.app.test_client()
        client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {self.token(user, *scopes)}"
        return client

    def session_for(self, user):
        """The cookie and the CSRF token of a new session; of a visitor's, for None."""
        with self.app.test_request_context():
            if user:
                start_session(db.session.get_one(User, user.id))
            csrf_token = generate_csrf()
            serializer = self.app.session_interface.get_signing_serializer(self.app)
            return serializer.dumps(dict(session)), csrf_token

    def web(self, user=None):
        """A client for pages, signed in as the user."""
        client = Browser(self.app, self.app.response_class, use_cookies=True)
        cookie, client.csrf_token = self.session_for(user)
        client.set_cookie("monark_session", cookie)
        return client

    def environment(self):
        """What points a `monark` process at this workspace."""
        return as_environment(self.settings.model_dump())

    def command(self, *arguments, stdin=None):
        """Run `monark` in this process. The result has `exit_code`, `stdout` and `stderr`."""
        arguments = [os.fspath(argument) for argument in arguments]
        return CliRunner().invoke(
            monark, arguments, stdin, self.environment(), catch_exceptions=False
        )

    def run_jobs(self):
        with self.context():
            return run_due_jobs()

    def activity(self, action_prefix=""):
        with self.context():
            matching = select(Activity).where(Activity.action.startswith(action_prefix))
            return db.session.scalars(matching.order_by(Activity.id)).all()

    @contextmanager
    def queries(self):
        """Yields the list of statements that the block runs."""
        statements = []
        with on_each_statement(lambda sql, _parameters: statements.append(sql), self.engine):
            yield statements


class Snapshot:
    """Puts a workspace back as it was, which is much faster than making a new one."""

    def __init__(self, workspace):
        self.workspace = workspace
        if workspace.engine.dialect.name == "sqlite":
            self.copy = sqlite3.connect(":memory:")
            with closing(sqlite3.connect(workspace.engine.url.database)) as original:
                original.backup(self.copy)
        else:
            with workspace.engine.connect() as connection:
                self.tables = self._table_names(connection)
                self.rows = {
                    table: [row._asdict() for row in connection.execute(select(table))]
                    for table in Base.metadata.sorted_tables
                }

    def restore(self):
        engine = self.workspace.engine
        for entry in self.workspace.settings.data_dir.iterdir():
            if entry.is_dir():
                shutil.rmtree(entry)
        if engine.dialect.name == "sqlite":
            with closing(sqlite3.connect(engine.url.database)) as original:
                self.copy.backup(original)
            return
        with engine.connect() as connection:
            drops = [f"DROP TABLE {name}" for name in self._table_names(connection) - self.tables]
            deletes = [f'DELETE FROM "{table.name}"' for table in reversed(self.rows)]
            connection.exec_driver_sql("; ".join(drops + deletes))
            for table, rows in self.rows.items():
                if rows:
                    connection.execute(insert(table), rows)

    @staticmethod
    def _table_names(connection):
        return set(
            connection.scalars(text("SELECT tablename FROM pg_tables WHERE schemaname = 'public'"))
        )
