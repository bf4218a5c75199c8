"""What the archive keeps of how a metric was made."""

from typing import Any

from lamella.metrics.learned.components import from_model, kind_of
from lamella.metrics.learned.labels import stale_notes
from lamella.reading.snapshot import Snapshot
from lamella.results import Records


class StoredMetric(Records):
    """A row for each component, heaviest first; an index has none. `notes` say if it is out of date."""

    def __init__(self, snapshot: Snapshot, name: str | None) -> None:
        entry = snapshot.entry(name)
        settings = entry.learning
        self.name, self.kind = entry.name, entry.kind
        self.labels: str | None = settings.labels
        """The column that it was learned from."""
        self.options: dict[str, Any] = settings.recipe
        """Those that `learn` was given."""
        self.held_out: dict[str, Any] = settings.held_out
        """The scores `before` and `after`, what it was `compared_with`, and `notes`, as first found."""
        self.learned = None if entry.traits.is_index else (snapshot.model(entry.name), snapshot.collection)
        terms = from_model(self.learned[0]) if self.learned else []
        rows = [(term.component.name, kind_of(term.component), term.weight) for term in terms]
        super().__init__(["component", "kind", "weight"], rows, stale_notes(snapshot, entry.name))
