"""The parts of the `adaptive` metric that can be switched off, to measure what each adds."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    taming: bool = True
    whitening: bool = True
    flow: bool = True
    overlap: bool = True
    diffusion: bool = True


FULL = Recipe()
PAPER = Recipe(taming=False, whitening=False, overlap=False, diffusion=False)
