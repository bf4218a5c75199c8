"""A collection's items, with what each column is."""

from lamella.reading.snapshot import Snapshot
from lamella.results import SqlResult
from lamella_ingest.batch import Column


class Items(SqlResult):
    """`id` and the collection's columns, in the order of `Archive.ids`."""

    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__(snapshot.table)
        self._collection = snapshot.collection
        self.revisions = snapshot.numbers.copy()
        """A number for each item, which changes whenever its features do."""

    def column(self, name: str) -> Column:
        """Its `name`, `role`, `scale` and, for an ordinal, `levels`. Letter case does not matter."""
        return self._collection.column(name)
