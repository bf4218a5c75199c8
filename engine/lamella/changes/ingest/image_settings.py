"""Decides how a collection's images are described: as before, or in today's way."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from lamella.changes.ingest.options import ImageOptions
from lamella.changes.ingest.report import IngestReport
from lamella_ingest.images import weights
from lamella_ingest.images.describe import fit_frame
from lamella_ingest.images.settings import ImageSettings


def first_settings(
    earlier: ImageSettings, options: ImageOptions, paths: Sequence[Path], report: IngestReport
) -> ImageSettings:
    """For a collection's first images. Later ones get what those got."""
    settings = fit_frame(_with_options(earlier.renewed(), options), paths)
    if options.pretrained is None and paths:
        return replace(settings, network=None if settings.embed else _default_network(report))
    return settings


def later_settings(
    earlier: ImageSettings, options: ImageOptions, replacing_all: bool, has_learned: bool
) -> ImageSettings:
    """The stored settings, which are brought up to date when all images are replaced.

    That drops the metrics, so with a learned one it also takes an option that speaks of the features.
    """
    asked = _with_options(earlier, options)
    is_meant = not has_learned or asked != earlier or options.colour is not None
    return _with_options(earlier.renewed(), options) if replacing_all and is_meant else asked


def _with_options(settings: ImageSettings, options: ImageOptions) -> ImageSettings:
    given = {key: getattr(options, key) for key in ("embed", "physical_scale_nm")}
    chosen: dict[str, Any] = {key: value or None for key, value in given.items() if value is not None}
    if options.colour is not None:
        chosen["colour"] = options.colour
    if options.pretrained is not None:
        chosen["network"] = (settings.network or weights.RESNET_50.name) if options.pretrained else None
    return replace(settings, **chosen)


def _default_network(report: IngestReport) -> str | None:
    if not weights.wanted_by_default():
        return None
    try:
        weights.fetch(weights.RESNET_50)
    except weights.ModelError as error:
        report.notes.append(
            f"These images have the model-free features only. {error} Then ingest them again with "
            "--pretrained --replace."
        )
        return None
    return weights.RESNET_50.name
