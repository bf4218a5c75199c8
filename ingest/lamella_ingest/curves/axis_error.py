"""How far the x of two instruments usually disagrees."""

from lamella_ingest.curves.scheme import Scheme

_DEGREES = 0.5
"""Of 2θ. A specimen that lies 1 mm too high or too low moves a pattern so far."""
_INVERSE_ANGSTROMS = 0.035
"""The same in Q, under copper."""
_WAVENUMBERS = 8.0
_STEPS = 2.0
"""For every other x. It is most of a narrow peak's width."""
_AT_LIMIT = 0.95
"""A search for an offset may stop a little short of its limit."""


def is_angle(scheme: Scheme) -> bool:
    """Whether x is 2θ. Bare columns count if they run as scans do: from under 40 to between 30 and 180."""
    first, last = scheme.usual_range or (0, 0)
    if scheme.technique == "diffraction":
        return last > 15
    return scheme.technique == "unknown" and 0 <= first < 40 and 30 < last <= 180


def is_at_limit(offset: float, largest: float) -> bool:
    """Whether the true offset may be larger than the one that was found."""
    return 0 < _AT_LIMIT * largest <= abs(offset)


def largest_offset(scheme: Scheme) -> float:
    """By so much, in the unit of x, a spectrum may be moved as a whole to fit another."""
    if scheme.compare != "peaks" or scheme.technique == "mass":  # The next mass is another ion.
        return 0.0
    if is_angle(scheme):
        return _DEGREES
    if scheme.technique == "diffraction":
        return _INVERSE_ANGSTROMS
    first, last = scheme.usual_range or (0, 0)
    in_wavenumbers = scheme.technique in ("infrared", "raman", "unknown") and last - first > 900
    return _WAVENUMBERS if in_wavenumbers and last < 8000 else _STEPS * scheme.sampling.step


def at_limit(offset: float, largest: float) -> str:
    """Completes "The query is offset by ..."."""
    return (
        f"about {largest if offset > 0 else -largest:+.2g} in x, or by more: that is the limit of the "
        "search. Check the calibration of x, and correct it."
    )
