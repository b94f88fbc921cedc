"""The next generation of a model's table. It is filled out of sight, and published by one UPDATE."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from operator import itemgetter

from sqlalchemy import Table, func, select

from myapp.core.db import db, on_sqlite
from myapp.data.catalog import Model
from myapp.data.long_work import follow_ups
from myapp.data.long_work.removal import remove_links, remove_table
from myapp.data.long_work.running import Work
from myapp.data.long_work.steps import Pace
from myapp.data.models import FieldRow, ModelRow
from myapp.data.storage import links, store, tables
from myapp.data.storage.counts import add_to_count
from myapp.data.storage.inserting import insert_all
from myapp.data.storage.store import Columns

# More than a model has fields.
_LINK_SETS_A_LEASE = 2048
# Links are indexed from both ends. Sorting this many keeps a step to a few pages of each index.
_LINKS_AT_ONCE = 50_000
_MERGED_PAGES = 200


class Draft:
    def __init__(
        self, work: Work, live: Model | None, future: Model, changed: Collection[str]
    ) -> None:
        """`live` is None for a new model. `changed` names the columns that get other values."""
        self._work, self._live, self._pace = work, live, Pace()
        self.lease_id = work.lease_on(future)
        # Negative, since a field's first set has the field's own id.
        sets = range(-self.lease_id * _LINK_SETS_A_LEASE, 0)
        fields = {
            field: replace(field, link_set=link_set)
            for field, link_set in zip(future.every_field, sets, strict=False)
            if field.column in changed and field.type.has_target
        }
        self._relinked = fields
        self._replaced_table = future.table.name
        self.model = replace(future, generation=self.lease_id)
        self._rows = 0
        with work.step():
            self.model.table.create(db.session.connection())
            if on_sqlite():  # There, indexing a full table would be one long transaction.
                self._create_indexes()
            self._remove_later(self.model.table.name, [new.link_set for new in fields.values()])

    def add(self, rows: Sequence[Columns]) -> None:
        """Whole rows, with their ids and search terms."""
        for part in self._pace.slices(rows):
            with self._work.step(self._pace):
                insert_all(self.model.table, part)
        self._rows += len(rows)

    def copy(self, revised: Callable[[Columns], Columns] = lambda row: row) -> None:
        """Bring over the live table's rows, except those that have been added already."""
        if self._live is None:
            return
        source, key = self._live.table, self.model.table.c.id
        blank, has_rows, done = dict.fromkeys(self.model.table.c.keys()), self._rows > 0, 0
        total = db.session.scalar(select(func.count()).select_from(source)) or 0
        if total == self._rows:
            return
        for rows in self._scan(source, source.c.keys(), self._pace):
            done += len(rows)
            if has_rows:
                span = key.between(rows[0]["id"], rows[-1]["id"])
                added = set(db.session.scalars(select(key).where(span)))
                rows = [row for row in rows if row["id"] not in added]
            self.add([revised(blank | row) for row in rows])
            self._work.progress("Writing", done / total)

    def complete(self) -> None:
        """Index what it holds. A value that must be unique and is not raises by now."""
        work = self._work
        if on_sqlite():
            self._index_terms()
        else:
            work.progress("Indexing", 0)
            with work.step():
                self._create_indexes()
        self._index_links()
        with work.step():
            tables.analyze(self.model.table)

    def publish(self, *, created: int = 0) -> None:
        """In the operation's own transaction."""
        follow_ups.cancel_removals(self.lease_id)
        db.session.get_one(ModelRow, self.model.id).generation = self.model.generation
        for field, new in self._relinked.items():
            db.session.get_one(FieldRow, field.id).link_set = new.link_set
        add_to_count(self.model.id, created, rows_written=self._rows)
        self._remove_later(self._replaced_table, [field.link_set for field in self._relinked])
        self._work.replaced_a_table |= self._live is not None

    def _remove_later(self, table: str, link_sets: Sequence[int]) -> None:
        remove_table.add(self.lease_id, {"name": table})
        for link_set in link_sets:
            remove_links.add(self.lease_id, {"link_set": link_set})

    def _create_indexes(self) -> None:
        tables.create_indexes(self.model.search)
        for field in self.model.fields:
            if field.unique:
                tables.set_unique(self.model.table, field, True)
        if self._live:
            tables.copy_automatic_indexes(self._live.table, self.model.table)

    def _index_terms(self) -> None:
        search, pace, done = self.model.search, Pace(), 0
        for rows in self._scan(search.table, ["id"], pace):
            with self._work.step(pace):
                search.add(rows[0]["id"], rows[-1]["id"])
            done += len(rows)
            self._work.progress("Indexing", done / self._rows)
        is_merging = True
        while is_merging:
            with self._work.step():
                is_merging = search.merge(_MERGED_PAGES)

    def _index_links(self) -> None:
        pace = Pace()

        def add(found: list[links.Link]) -> None:
            for part in pace.slices(sorted(found, key=itemgetter(2))):
                with self._work.step(pace):
                    links.insert(part)

        for field in self._relinked.values():
            found, done = list[links.Link](), 0
            for rows in store.scan(self.model, [field.column]):
                found += links.of(field, rows)
                done += len(rows)
                if len(found) >= _LINKS_AT_ONCE:
                    add(found)
                    found = []
                self._work.progress("Linking", done / self._rows)
            add(found)

    @staticmethod
    def _scan(table: Table, names: Sequence[str], pace: Pace) -> Iterator[list[Columns]]:
        """A step's worth at a time, which also keeps rows of megabytes from filling the memory."""
        query, last = select(*(table.c[name] for name in names)).order_by(table.c.id), -1
        while (
            rows := db.session.connection()
            .execute(query.where(table.c.id > last).limit(pace.rows))
            .all()
        ):
            last = rows[-1].id
            yield [dict(zip(names, row, strict=True)) for row in rows]
