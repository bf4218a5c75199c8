"""The methods that start from a query."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from lamella.archive.arguments import as_list, as_queries
from lamella.archive.handle import Handle
from lamella.arrays import Floats
from lamella.queries import Filter, Id, NewItem, Region, XRange
from lamella.reading.resolution import prepare
from lamella.results import Hits, ManyHits, Mixture, Places, Route
from lamella.verbs.distances import distance, distances
from lamella.verbs.limits import DEFAULT_K
from lamella.verbs.nearest import nearest, nearest_many
from lamella.verbs.path import path


class Searching(Handle):
    def nearest(
        self,
        query: Any,
        k: int | None = None,
        *,
        where: Filter = None,
        within: float | None = None,
        metric: str | None = None,
        explain: bool = False,
        region: Region | None = None,
        attributes: Mapping[str, Any] | None = None,
        range: XRange | None = None,
        collection: str | None = None,
    ) -> Hits:
        """The nearest items, nearest first, without the query itself.

        Args:
            query: A stored id, an image or curve file, a vector, or a mapping from columns to values.
            k: How many: 10, or unlimited if `within` is given.
            where: A SQL condition on `items`. It restricts the answers, not the route to them.
            within: Only items at this distance or less.
            metric: A stored metric other than the default.
            explain: Split each distance by column, feature group or range of x, in `components`.
            region: Search for this part of a query image: (x, y, width, height) in its pixels.
            attributes: Those of a new item, for a learned metric; or its `pixel_size_nm` or `databar_px`.
            range: The part of x in which to compare curves: (from, to).
        """
        arguments = query, k, where, within, metric, explain, region, attributes, range
        name = self._scope if collection is None else collection
        hits = self._reader.ask(nearest, arguments, name, (query,), None, None)
        hits.illustrate = self._illustrate
        return hits

    def nearest_many(
        self,
        queries: Iterable[Any],
        k: int | None = None,
        *,
        where: Filter = None,
        within: float | None = None,
        metric: str | None = None,
        range: XRange | None = None,
        collection: str | None = None,
    ) -> ManyHits:
        """`nearest` for each query, on all cores. A matrix is a query a row."""
        return self._reader.read(
            nearest_many, self._named(collection), as_list(queries), k, where, within, metric, range
        )

    def like(
        self,
        queries: Any,
        k: int = 10,
        *,
        unlike: Any = (),
        where: Filter = None,
        metric: str | None = None,
        range: XRange | None = None,
        collection: str | None = None,
    ) -> Hits:
        """The k items that are most like the `queries` and least like those in `unlike`, without either.

        Nothing is trained. With one example and no `unlike`, it is `nearest`. `where` restricts the answers,
        and `range` the part of x in which curves are compared.
        """
        from lamella.verbs.like import like

        liked, unliked = as_queries(queries), as_queries(unlike)
        hits = self._ask(
            collection, like, liked, unliked, k, where, metric, range, queries=[*liked, *unliked]
        )
        hits.illustrate = self._illustrate
        return hits

    def unmix(
        self,
        query: Any,
        *,
        labels: str | None = None,
        where: Filter = None,
        range: XRange | None = None,
        pin: Any = (),
        bar: Any = (),
        collection: str | None = None,
    ) -> Mixture:
        """The few stored spectra that together explain a spectrum or a powder pattern.

        Args:
            query: A curve file, its points as (x, y), or a stored id, which is then left out of the library.
            labels: The column that names the substances. Specimens of one substance count as one component.
            where: A SQL condition on `items` that the library's entries must meet.
            range: The part of x to explain: (from, to).
            pin: Ids, or values of `labels`, that must be among the components.
            bar: Ids, or values of `labels`, that must not.
        """
        from lamella.verbs.unmix import unmix

        pinned, barred = ([] if names is None else as_list(names) for names in (pin, bar))
        return self._ask(
            collection, unmix, query, labels, where, range, pinned, barred, queries=(query,), column=labels
        )

    def locate(
        self,
        image: Any,
        region: Region,
        k: int | None = DEFAULT_K,
        *,
        where: Filter = None,
        attributes: Mapping[str, Any] | None = None,
        collection: str | None = None,
    ) -> Places:
        """The k places most like a box, in any stored image that passes `where`. Needs `index(regions=True)`.

        `image` is a stored id or a file, and `region` is (x, y, width, height) in its pixels. `attributes`
        may give a file's `pixel_size_nm` and `databar_px`. The box's own place is left out.
        """
        from lamella.verbs.locate import locate

        places = self._ask(collection, locate, image, region, k, where, attributes, queries=(image,))
        places.illustrate = self._illustrate
        return places

    def prepare(
        self,
        query: Any,
        *,
        region: Region | None = None,
        attributes: Mapping[str, Any] | None = None,
        collection: str | None = None,
    ) -> Id | NewItem:
        """Read a query once, for use in several calls. The options are those of `nearest`."""
        return self._ask(collection, prepare, query, region, attributes, queries=(query,))

    def distance(
        self,
        a: Any,
        b: Any,
        *,
        metric: str | None = None,
        range: XRange | None = None,
        collection: str | None = None,
    ) -> float:
        """The distance from the query `a` to the query `b`. `metric` and `range` are as in `nearest`."""
        return self._ask(collection, distance, a, b, metric, range, queries=(a, b))

    def distances(
        self,
        sources: Iterable[Any] | None = None,
        targets: Iterable[Any] | None = None,
        *,
        metric: str | None = None,
        range: XRange | None = None,
        collection: str | None = None,
    ) -> Floats:
        """A matrix with a row a source and a column a target, in the order given. None stands for `ids`."""
        sides: list[Any] = [
            side if side is None or type(side).__name__ == "StringArray" else as_list(side)
            for side in (sources, targets)
        ]
        firsts = [as_list(side[:1])[0] for side in sides if side is not None and len(side)]
        return self._ask(collection, distances, *sides, metric, range, queries=firsts)

    def path(self, a: Any, b: Any, *, metric: str | None = None, collection: str | None = None) -> Route:
        """The items on the shortest way from a to b, each with its distance from a."""
        route = self._ask(collection, path, a, b, metric, queries=(a, b))
        route.illustrate = self._illustrate
        return route
