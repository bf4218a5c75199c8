"""The parts of the `adaptive` metric that can be switched off, to measure what each adds."""

from dataclasses import dataclass, fields


@dataclass(frozen=True)
class Recipe:
    taming: bool = True
    filling: bool = True
    weighting: bool = True
    whitening: bool = True
    flow: bool = True
    overlap: bool = True
    diffusion: bool = True
    crossings: bool = True


FULL = Recipe()
PAPER = Recipe(**{part.name: part.name == "flow" for part in fields(Recipe)})
