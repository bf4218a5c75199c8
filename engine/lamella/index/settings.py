"""The choices and diagnostics that each kind of metric stores as JSON. A build fills them in step by step."""

import json
from dataclasses import asdict, dataclass, field, fields
from typing import Any, ClassVar, NamedTuple, Self

from lamella.index.constants import FORMAT_1, Constants

_STORED_AS = {
    "transforms": "taming",
    "shared_neighbours": "overlap",
    "variance_share": "doubt_share",
    "variance_growth": "doubt_growth",
    "empty_variance": "empty_doubt",
    "vague_variance": "vague_doubt",
}
"""The fields of `Steps` and `Constants` that have another name in the file."""


class Steps(NamedTuple):
    """The parts of `adaptive` that can be switched off, to measure what each adds."""

    transforms: bool = True
    filling: bool = True
    weighting: bool = True
    whitening: bool = True
    flow: bool = True
    shared_neighbours: bool = True
    diffusion: bool = True


ALL_STEPS = Steps()


@dataclass(kw_only=True)
class Settings:
    """What may be asked of a metric of any kind."""

    seed: int = 0
    axioms: str = "non-negative, symmetric, triangle inequality; 0 only between items with equal features"
    despite: list[list[Any]] = field(default_factory=list)
    """For each correction: its column, its levels, whether those are a continuum, and its trust."""
    uses: list[str] = field(default_factory=list)
    """The names of the metrics that it reads."""

    @property
    def despite_columns(self) -> list[str]:
        return [column for column, *_ in self.despite]

    def to_json(self) -> str:
        stored = {name: value for name, value in asdict(self).items() if value is not None}
        for name, value in stored.items():
            if isinstance(value, Steps | Constants):
                stored[name] = {_STORED_AS.get(key, key): each for key, each in value._asdict().items()}
        return json.dumps(stored)

    @classmethod
    def from_json(cls, text: str) -> Self:
        """What an earlier release did not store keeps its default."""
        stored = json.loads(text)
        values = {each.name: stored[each.name] for each in fields(cls) if each.name in stored}
        for each in fields(cls):
            if isinstance(each.default, Steps | Constants) and (given := values.get(each.name)) is not None:
                defaults = each.default._asdict().items()
                named = {key: given.get(_STORED_AS.get(key, key), default) for key, default in defaults}
                values[each.name] = type(each.default)(**named)
        return cls(**values)


@dataclass(kw_only=True)
class PointSettings(Settings):
    """Of a kind that gives each item a point."""

    constants: Constants = FORMAT_1
    dropped_axes: int | None = None
    categories: list[list[int]] = field(default_factory=list)
    """The start and the end of each run of one-hot columns."""


@dataclass(kw_only=True)
class GraphSettings(PointSettings):
    """Of a kind whose distances are shortest paths."""

    tempers_tensors: ClassVar[bool] = False
    """Whether the flow's tensors count less in many dimensions."""

    recipe: Steps = ALL_STEPS
    neighbours: int = 1
    candidates: int = 1
    candidate_recall: float | None = None
    """None if it was built on one point."""
    coherence: float = 0.0
    """How far neighbours share their neighbours, before anything is learned from them."""
    cluster_power: float | None = None
    """k-medoids sums this root of the path lengths. None stands for the distance itself."""
    flow_dimensions: int | None = None
    blur: float | None = None
    solver_steps: int = 0
    solver_gap: float | None = None
    nats: float | None = None
    training_attempts: int | None = None


@dataclass(kw_only=True)
class AdaptiveSettings(GraphSettings):
    tempers_tensors: ClassVar[bool] = True

    lattice: bool = False
    heat_share: float = 0.0


@dataclass(kw_only=True)
class OverlapSettings(Settings):
    overlap: dict[str, float]
    """The constants of the likeness, which its kernels take by name."""


@dataclass(kw_only=True)
class LearnedSettings(Settings):
    summary: str = ""
    terms: list[dict[str, Any]] = field(default_factory=list)
    """Each component's kind, weight, scale and fields."""
    donors: int = 0
    """A query's gaps are filled from so many items."""
    labels: str | None = None
    """The column that it was learned from."""
    earlier_labels: list[str] = field(default_factory=list)
    """Those of the metrics that had its name before it."""
    weighed: list[str] | None = None
    """The columns that learning could choose from. Format 1 does not say."""
    recipe: dict[str, Any] = field(default_factory=dict)
    """The options that `learn` was given."""
    held_out: dict[str, Any] = field(default_factory=dict)
    """Its report, as the gallery shows it."""
