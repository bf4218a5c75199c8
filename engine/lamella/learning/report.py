"""What `learn` returns."""

import html
import math
from typing import Any, NamedTuple

from lamella.metrics.learned.components import Term, kind_of
from lamella.printing import as_table
from lamella.results import Records


class Scores(NamedTuple):
    """On held-out items. NaN if there were too few to hold any out."""

    pair_error: float
    ari: float
    map: float


class LearnReport(Records):
    """A row for each component, heaviest first, and notes with the scores and the verdict."""

    def __init__(
        self,
        name: str,
        terms: list[Term],
        is_default: bool,
        notes: list[str],
        before: Scores | None = None,
        after: Scores | None = None,
        compared_with: str | None = None,
        without_attributes: Scores | None = None,
    ) -> None:
        self.name, self.is_default = name, is_default
        terms = sorted(terms, key=lambda term: -term.weight)
        self.weights = {term.component.name: term.weight for term in terms}
        self.before, self.after = before, after
        """None for weights that were set by hand with no labels."""
        self.without_attributes = without_attributes
        """`after` for queries that have no attributes, such as new files. None if no attribute counts."""
        self.compared_with = compared_with
        """The metric that `before` scores, or "equal weights" in an archive that had none."""
        rows = [(component.name, kind_of(component), weight) for component, weight, *_ in terms]
        super().__init__(["component", "kind", "weight"], rows, notes)

    def held_out(self) -> dict[str, Any]:
        """The scores and the notes on them, as JSON values; nothing for weights that were set by hand."""
        if self.before is None or self.after is None:
            return {}
        before, after = (
            {name: None if math.isnan(value) else float(value) for name, value in scores._asdict().items()}
            for scores in (self.before, self.after)
        )
        notes = [note for note in self.notes if "\n" not in note]  # The scores' own table is left out.
        return {"before": before, "after": after, "compared_with": self.compared_with, "notes": notes}

    def __repr__(self) -> str:
        return "\n".join([super().__repr__(), *self.notes])

    def _repr_html_(self) -> str:
        return super()._repr_html_() + "".join(f"<pre>{html.escape(note)}</pre>" for note in self.notes)


def score_table(rows: dict[str, Scores]) -> str:
    cells = [(name, *(f"{value:.3f}" for value in scores)) for name, scores in rows.items()]
    return as_table(["", "pair error", "ARI", "mAP"], cells)
