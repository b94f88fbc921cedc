"""Any run of writes, then Undo or Revert: the table is as it was then, or else untouched."""

import itertools
import json
import os
from contextlib import suppress
from dataclasses import dataclass

from hypothesis import Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test
from sqlalchemy import func, select

from myapp.changes.operations import undo_changes
from myapp.core.audit.activity import Activity
from myapp.core.db import db
from myapp.core.errors import DomainError
from myapp.data import catalog
from myapp.data.model_schemas import TypeSpec
from myapp.data.operations.conversion import convert_field
from myapp.data.operations.history import revert_record
from myapp.data.record_ids import record_id
from tests.support.deals import make_model, set_rule
from tests.support.transfers import run_import

FIELDS = [
    {"key": "name"},
    {"key": "code", "unique": True},
    {"key": "size"},
    {"key": "notes", "type": "long_text"},
    {"key": "owner", "type": "user"},
]
VALUES = ("name", "code", "size", "notes", "owner", "boss", "peers", "slug")
TEXT = " ".join(f"word{number}" for number in range(600))

users = st.sampled_from(["admin", "admin", "member", "teammate"])
picks = st.integers(0, 11)
edits = st.fixed_dictionaries(
    {},
    optional={
        "code": st.sampled_from([None, "a", "b", "c", "d"]),
        "size": st.sampled_from([None, "1", "2", "n/a"]),
        "notes": st.sampled_from([None, "Short", TEXT, f"A {TEXT}", TEXT.replace("d300", "d")]),
        "boss": st.none() | picks,
        "peers": st.lists(picks, max_size=3),
    },
)
numbers = itertools.count()


@dataclass
class Made:
    user: object
    change_id: str
    before: dict
    after: dict
    conversions: int


def links_of(row):
    return {*json.loads(row["boss"] or "[]"), *json.loads(row["peers"] or "[]")}


def without_versions(table):
    return {record: row | {"version": 0} for record, row in table.items()}


class Records(RuleBasedStateMachine):
    """Members see only what they own. The admin sees all, and so links across them."""

    def __init__(self, ws, outcomes):
        super().__init__()
        self.ws, self.key, self.outcomes = ws, f"things-{next(numbers)}", outcomes
        make_model(ws, self.key, FIELDS)
        for name, multiple in (("boss", False), ("peers", True)):
            field = {"key": name, "type": "relation", "target": self.key, "multiple": multiple}
            ws.call(ws.admin, "monark_add_field", {"key": self.key, "field": field})
        set_rule(ws, "member", [{"field": "owner", "value": "@me"}], self.key)
        self.made, self.versions, self.left_behind, self.conversions = [], {}, set(), 0
        self.table, self.has_imported = {}, False
        owners = (ws.member, ws.teammate, ws.member, ws.teammate)
        first = [
            {"name": self.new_name(), "owner": owner.id, "code": code, "size": "n/a"}
            for owner, code in zip(owners, ("a", "b", None, None), strict=True)
        ]
        self.write(ws.admin, "monark_write_records", {"key": self.key, "create": first})
        for position, code in enumerate((None, "a", "b", None)):
            self.edit("admin", position, {"boss": position + 1, "peers": [1, 2], "code": code})

    def new_name(self):
        return f"Name{next(numbers)}x"

    def look(self):
        """Reads the stored rows, past every rule."""
        with self.ws.context():
            model = catalog.model_by_key(self.key)
            columns = {field.key: field.column for field in model.fields} | {"slug": "slug"}
            self.table = {
                record_id(model.id, row["id"]): {
                    **{key: row[name] and str(row[name]) for key, name in columns.items()},
                    "trashed": row["deleted_at"] is not None,
                    "version": row["version"],
                }
                for row in db.session.execute(select(model.table)).mappings()
            }
        for record, row in self.table.items():
            self.versions.setdefault(record, {}).setdefault(row["version"], row)
        return self.table

    def seen_by(self, user, trashed=False):
        return sorted(
            record
            for record, row in self.table.items()
            if row["trashed"] == trashed and (user is self.ws.admin or row["owner"] == user.id)
        )

    def pick(self, user, position, trashed=False):
        seen = self.seen_by(user, trashed)
        return seen[position % len(seen)] if seen else "rec_0_0000000000000000"

    def data(self, user, edit):
        data = dict(edit)
        if data.get("boss") is not None:
            data["boss"] = self.pick(user, data["boss"])
        if "peers" in data:
            data["peers"] = [self.pick(user, position) for position in data["peers"]]
        return data

    def write(self, user, tool, arguments):
        before, result = self.table, None
        with suppress(DomainError):
            result = self.ws.call(user, tool, arguments)
        if self.look() != before and not arguments.get("hard"):
            with self.ws.context():
                latest = select(func.max(Activity.id)).where(Activity.change_id.is_not(None))
                change_id = db.session.get_one(Activity, db.session.scalar(latest)).change_id
            self.made.append(Made(user, change_id, before, self.table, self.conversions))
        return result

    @rule(who=users, edit=edits)
    def create(self, who, edit):
        user = getattr(self.ws, who)
        data = self.data(user, edit) | {"name": self.new_name(), "owner": user.id}
        self.write(user, "monark_create_record", {"key": self.key, "data": data})

    @rule(who=users, position=picks, edit=edits, slug=st.sampled_from([None, None, "one", "two"]))
    def edit(self, who, position, edit, slug=None):
        user = getattr(self.ws, who)
        arguments = {"id": self.pick(user, position), "data": self.data(user, edit), "slug": slug}
        self.write(user, "monark_update_record", arguments)

    @rule(who=users, gone=picks, heir=picks, adds=st.booleans())
    def hand_over_and_delete(self, who, gone, heir, adds):
        user = getattr(self.ws, who)
        gone, heir = self.pick(user, gone), self.pick(user, heir)
        reports = [one for one in self.seen_by(user) if gone in links_of(self.table[one])]
        batch = {
            "key": self.key,
            "update": [{"id": one, "data": {"boss": heir}} for one in reports if one != gone],
            "create": [{"data": {"name": self.new_name(), "owner": user.id, "boss": heir}}] * adds,
            "delete": [gone],
        }
        self.write(user, "monark_write_records", batch)

    @rule(
        who=users,
        where=st.sampled_from(["true", "code is not null", "notes is null"]),
        edit=edits,
        formula=st.sampled_from([{}, {"code": "code || 'a'"}, {"name": "name || 'y'"}]),
    )
    def update_those_that_match(self, who, where, edit, formula):
        user, before = getattr(self.ws, who), self.table
        data = {key: value for key, value in self.data(user, edit).items() if key != "code"}
        arguments = {"key": self.key, "where": where, "data": data, "set": formula}
        changed = (self.write(user, "monark_update_records", arguments) or {}).get("changed", 0)
        differing = {record for record, row in before.items() if row != self.table[record]}
        assert len(differing) == changed and differing <= set(self.seen_by(user))

    @rule(who=users, code=st.sampled_from("abcd"), edit=edits)
    def create_or_update(self, who, code, edit):
        user = getattr(self.ws, who)
        data = self.data(user, edit) | {"name": self.new_name(), "owner": user.id, "code": code}
        batch = {"key": self.key, "create": [data], "matchOn": ["code"]}
        self.write(user, "monark_write_records", batch)

    @rule(who=users, keep=picks, others=st.lists(picks, min_size=1, max_size=2))
    def merge(self, who, keep, others):
        user = getattr(self.ws, who)
        keep, merged = self.pick(user, keep), {self.pick(user, one) for one in others}
        if self.write(user, "monark_merge_records", {"keep": keep, "merge": sorted(merged)}):
            rest = (row for record, row in self.table.items() if record not in merged)
            assert not any(merged & links_of(row) for row in rest)

    @rule(who=users, position=picks, hard=st.sampled_from([False] * 5 + [True]))
    def delete(self, who, position, hard):
        user = getattr(self.ws, who)
        gone = self.pick(user, position)
        if result := self.write(user, "monark_delete_record", {"id": gone, "hard": hard}):
            linking = [one for one in self.seen_by(user) if gone in links_of(self.table[one])]
            assert result.get("linkedFrom", 0) == len(linking)

    @rule(who=users, position=picks)
    def restore(self, who, position):
        user = getattr(self.ws, who)
        self.write(user, "monark_restore_record", {"id": self.pick(user, position, trashed=True)})

    @precondition(lambda self: not self.has_imported and self.seen_by(self.ws.admin))
    @rule(position=picks)
    def import_a_file(self, position):
        name, owner = self.table[self.pick(self.ws.admin, position)]["name"], self.ws.member.id
        lines = f"name,size,owner,boss\n{name},7,{owner},\n{self.new_name()},8,{owner},{name}\n"
        result = run_import(self.ws, lines, "--key", "name", model=self.key)
        assert result.exit_code == 0, result.output
        self.has_imported = True
        self.look()

    @precondition(lambda self: len(self.made) % 2 and self.conversions < 3)
    @rule(which=st.sampled_from(["size", "boss"]))
    def change_a_type(self, which):
        with self.ws.acting_as(self.ws.admin) as actor:
            field = catalog.model_by_key(self.key).field(which, which)
            spec = TypeSpec(type="relation", target=self.key, multiple=not field.multiple)
            if which == "size":
                spec = TypeSpec(type="text" if field.type.is_number else "integer")
            convert_field(actor, self.key, which, spec, accepted_losses=100)
        before, self.conversions = self.table, self.conversions + 1
        self.left_behind |= {one for one, row in self.look().items() if row != before[one]}

    def attempt(self, user, action):
        """Whether it went through. A refusal changes nothing, and names nothing out of sight."""
        before = self.table
        try:
            with self.ws.acting_as(user) as actor:
                action(actor)
        except DomainError as error:
            assert self.look() == before
            hidden = before.keys() - {*self.seen_by(user), *self.seen_by(user, trashed=True)}
            assert not any(before[one]["name"] in error.message for one in hidden)
            assert "rec_" not in error.message
            return False
        self.look()
        return True

    @precondition(lambda self: self.made)
    @rule(back=st.sampled_from([1, 1, 1, 2, 3, 5]))
    def undo(self, back):
        made, before = self.made[-back % len(self.made)], without_versions(self.table)
        went = self.attempt(made.user, lambda actor: undo_changes(actor, [made.change_id]))
        self.outcomes.add(("undo", went))
        if not went:
            is_latest = before == without_versions(made.after)
            assert not is_latest or made.conversions != self.conversions
            return
        self.made.remove(made)
        expected = {record: dict(row) for record, row in before.items()}
        for record, then in made.after.items():
            earlier = made.before.get(record, then | {"trashed": True})
            for key in (key for key in (*VALUES, "trashed") if earlier[key] != then[key]):
                assert before[record][key] == then[key], "A later change was overwritten."
                expected[record][key] = earlier[key]
            if record not in made.before:
                live = (row for row in self.table.values() if not row["trashed"])
                assert not any(record in links_of(row) for row in live)
        assert without_versions(self.table) == expected

    @precondition(lambda self: self.seen_by(self.ws.member) and self.seen_by(self.ws.teammate))
    @rule(who=users, position=picks, choice=picks)
    def revert(self, who, position, choice):
        user, before = getattr(self.ws, who), self.table
        record = self.pick(user, position)
        version, then = sorted(self.versions[record].items())[choice % len(self.versions[record])]
        went = self.attempt(user, lambda actor: revert_record(actor, record, version))
        self.outcomes.add(("revert", went))
        if went:
            # A change of type may have left a value behind, which its admin accepted.
            lost = ("size", "boss") if record in self.left_behind else ()
            now = self.table[record]
            assert all(now[key] == then[key] or (key in lost and not now[key]) for key in VALUES)
            assert self.table | {record: None} == before | {record: None}


def test_undo_and_revert_give_the_earlier_state_or_change_nothing(ws):
    outcomes = set()
    runs = int(os.environ.get("FUZZ_EXAMPLES", 15))
    brief = settings(max_examples=runs, stateful_step_count=40, phases=[Phase.generate])
    every_outcome = set(itertools.product(("undo", "revert"), (True, False)))
    # A refused revert is rare, and the examples of a seed shift with the constants in our source.
    for number in range(10):
        run_state_machine_as_test(seed(number)(lambda: Records(ws, outcomes)), settings=brief)
        if outcomes == every_outcome:
            break
    assert outcomes == every_outcome
