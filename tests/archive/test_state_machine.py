"""Random histories of ingest, remove, index and query, against a brute-force model."""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

import lamella
from tests.archive.support import oracle, stock

# Few ids and few values, so that updates, duplicates and ties are common.
ids = st.sampled_from("abcdefghijklmnop")
batches = st.dictionaries(
    ids, st.tuples(st.integers(0, 4), st.integers(0, 2), st.booleans()), min_size=1, max_size=8
)


class History(RuleBasedStateMachine):
    @initialize(batch=batches)
    def begin(self, batch):
        self.folder = tempfile.TemporaryDirectory()
        self.path = Path(self.folder.name, "a.duckdb")
        self.writer, self.reader = lamella.connect(self.path), lamella.connect(self.path)
        self.items, self.kinds = {}, set()
        self.ingest(batch)
        self.index("euclidean")

    def teardown(self):
        if hasattr(self, "folder"):
            self.reader.check()
            self.folder.cleanup()

    @rule(batch=batches)
    def ingest(self, batch):
        columns = dict(zip(("x", "y", "flag"), zip(*batch.values(), strict=True), strict=True))
        self.writer.ingest(pa.table({"id": list(batch), **columns}), replace=True)
        self.items |= batch
        if self.kinds and np.any((self.gain == 0) & ([row[:2] for row in batch.values()] != self.centre)):
            self.standardise()  # A column that was constant has begun to vary.

    def standardise(self):
        points = [row[:2] for row in self.items.values()]
        self.centre, spread = np.mean(points, axis=0), np.std(points, axis=0)
        self.gain = np.divide(1, spread, out=np.zeros(2), where=spread > 0)

    @precondition(lambda self: self.items)
    @rule(data=st.data(), elsewhere=st.booleans())
    def remove(self, data, elsewhere):
        victim = data.draw(st.sampled_from(sorted(self.items)))
        if elsewhere:
            stock(self.path, f"DELETE FROM items WHERE id = '{victim}'")
        else:
            self.writer.remove(victim)
        del self.items[victim]

    @precondition(lambda self: self.items)
    @rule(kind=st.sampled_from(["euclidean", "adaptive"]))
    def index(self, kind):
        self.writer.index(kind)
        self.kinds.add(kind)
        if kind == "euclidean":
            self.standardise()

    @precondition(lambda self: self.items)
    @rule(data=st.data(), k=st.integers(1, 20), filtered=st.booleans())
    def query(self, data, k, filtered):
        assert {row[0]: row[1:] for row in self.reader.sql("FROM items").rows()} == self.items
        source = data.draw(st.sampled_from(sorted(self.items)))
        others = [other for other, row in self.items.items() if other != source and (row[2] or not filtered)]
        for kind in self.kinds:
            if kind == "euclidean":
                here = np.array(self.items[source][:2])
                truth = {
                    other: np.linalg.norm((here - self.items[other][:2]) * self.gain) for other in others
                }
            else:
                stored, matrix = oracle(self.path, kind)
                truth = {other: matrix[stored.index(source), stored.index(other)] for other in others}
                assert all(
                    truth[other] == 0 for other in others if self.items[other][:2] == self.items[source][:2]
                )
            hits = self.reader.nearest(source, k, where="flag" if filtered else None, metric=kind)
            assert len(set(hits.ids)) == min(k, len(others))
            assert np.isfinite(hits.distances).all()
            np.testing.assert_allclose(hits.distances, sorted(truth.values())[:k], atol=1e-5)
            np.testing.assert_allclose(hits.distances, [truth[other] for other in hits.ids], atol=1e-5)


TestHistory = History.TestCase
TestHistory.settings = settings(max_examples=12, stateful_step_count=12)
