"""The methods that make pictures."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lamella.archive.arguments import AnyPath
from lamella.archive.handle import Handle
from lamella.errors import requiring_extra
from lamella.queries import Region, XRange
from lamella.results import Hits, Mixture, Places, SqlResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from lamella.pictures.album import Frame, Picture


class Showing(Handle):
    def plot(
        self,
        picture: str = "all",
        *,
        query: Any = None,
        to: Any = None,
        k: int = 4,
        metric: str | None = None,
        output: AnyPath | None = None,
        overwrite: bool = False,
        collection: str | None = None,
    ) -> Figure:
        """Draw "tensors", "distance", "ratio", "clusters", "path", "particles" or "all". Needs `plot`.

        `query` is the first item and `to` the one farthest from it, unless given. `k` counts clusters.
        `output` is a PNG, SVG or PDF file to write; an existing one is replaced only with `overwrite`.
        """
        with requiring_extra("plot"):
            from lamella.plot.figure import draw, save

        figure = self._ask(
            collection, draw, picture, query, to, k, metric, queries=[] if query is None else [query]
        )
        if output is not None:
            save(figure, Path(output).expanduser(), overwrite)
        return figure

    def contact_sheet(
        self,
        query: str,
        hits: Hits,
        *,
        metric: str | None = None,
        where: str | None = None,
        region: Region | None = None,
        range: XRange | None = None,
        attributes: Mapping[str, Any] | None = None,
        collection: str | None = None,
    ) -> str:
        """A page of HTML with the pictures of a query and its hits. The options are the search's."""
        from lamella.pictures.sheet import contact_sheet, places_sheet

        if isinstance(hits, Places):
            return self._ask(
                collection,
                places_sheet,
                hits,
                query,
                where,
                region,
                attributes,
                queries=[*hits.ids[:1], query],
            )
        return self._ask(
            collection,
            contact_sheet,
            hits,
            query,
            metric,
            where,
            region,
            range,
            queries=[*hits.ids[:1], query],
        )

    def mixture_report(self, mixture: Mixture) -> str:
        """A page of HTML for a result of `unmix`: its plot, its components and its peaks."""
        from lamella.pictures.mixture import mixture_report

        return mixture_report(mixture, self._file.path.name)

    def mixture_plot(self, mixture: Mixture) -> str:
        """An SVG of the query, the fit, each component and the residual, on one axis."""
        from lamella.pictures.mixture import mixture_plot

        return mixture_plot(mixture)

    def map(self, *, metric: str | None = None, collection: str | None = None) -> SqlResult:
        """`id`, `x` and `y` within the unit square, such that near items lie near each other. Needs `web`."""
        with requiring_extra("web"):
            from lamella.verbs.map import item_map

        return self._ask(collection, item_map, metric, metric=metric)

    def picture(
        self,
        query: Any,
        *,
        side: int = 400,
        overlay: bool = False,
        behind: Any = None,
        range: XRange | None = None,
        collection: str | None = None,
    ) -> Picture:
        """An image as a JPEG of up to `side` pixels, from its file or else its preview; a curve as an SVG.

        `overlay` marks the data bar and the measured particles. `behind` is a curve to draw on the same axes,
        and `range` the part of x to show.
        """
        from lamella.pictures.album import picture

        return self._ask(collection, picture, query, side, overlay, behind, range, queries=(query,))

    def crop(self, image: Any, region: Region, *, side: int = 200, collection: str | None = None) -> Picture:
        """A box in an image, outlined within a little of its surroundings, as a JPEG of `side` pixels."""
        from lamella.pictures.places import crop

        return self._ask(collection, crop, image, region, side, queries=(image,))

    def heat_map(
        self,
        image: Any,
        region: Region,
        over: str,
        *,
        side: int = 400,
        attributes: Mapping[str, Any] | None = None,
        collection: str | None = None,
    ) -> Picture:
        """The stored image `over` as a JPEG, tinted where it is like the box in `image`."""
        from lamella.pictures.places import heat_map

        return self._ask(collection, heat_map, image, region, over, side, attributes, queries=(over,))

    def frame(self, query: Any, *, collection: str | None = None) -> Frame | None:
        """An image's `width`, `height` and `databar` in the file's pixels, and a `scale` bar that fits it."""
        from lamella.pictures.album import frame

        return self._ask(collection, frame, query, queries=(query,))
