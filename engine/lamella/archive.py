"""The public object. It joins the parts below it, and imports each when it is first needed."""

from __future__ import annotations

import copy
import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np

from lamella.arrays import Floats
from lamella.errors import ArchiveError, InputError, not_found, reading_input, requiring_extra
from lamella.metrics.loading import load_metric
from lamella.progress import Progress, on_terminal, silent
from lamella.queries import Filter, Id, NewItem, Region, XRange
from lamella.reading.origins import prepare
from lamella.reading.state import Reader
from lamella.results import (
    Built,
    Clusters,
    Duplicates,
    Findings,
    Hits,
    ManyHits,
    Outliers,
    Places,
    Predictions,
    Records,
    Route,
    SqlResult,
)
from lamella.store.file import ArchiveFile
from lamella.verbs.distances import distance, distances
from lamella.verbs.limits import DEFAULT_K
from lamella.verbs.nearest import nearest, nearest_many
from lamella.verbs.path import path

if TYPE_CHECKING:
    from concurrent.futures import Executor

    import networkx as nx
    from matplotlib.figure import Figure

    from lamella.changes.ingest.report import IngestReport
    from lamella.changes.sql_session import SqlSession
    from lamella.metrics.learned.fitting.report import LearnReport
    from lamella.pictures.album import Frame, Picture
    from lamella.verbs.items import Items
    from lamella.verbs.stored_metric import StoredMetric

Answer = TypeVar("Answer")
AnyPath = str | os.PathLike[str]

DEFAULT_TIMEOUT = 30.0


def connect(
    path: AnyPath, *, timeout: float = DEFAULT_TIMEOUT, progress: Progress | None = on_terminal
) -> Archive:
    """Open the archive at `path`. The first `ingest` makes the file; nothing else does.

    `timeout` is how many seconds a call waits for another process's lock.
    """
    return Archive(path, timeout=timeout, progress=progress)


class Archive:
    """One archive file. It holds no lock between calls, sees what others commit, and is safe in threads.

    A *query* is a stored id, an image or curve file, a vector, or a mapping from column names to values.
    `collection` is needed only where there are several, and neither the query nor the column tells which.
    """

    def __init__(
        self, path: AnyPath, *, timeout: float = DEFAULT_TIMEOUT, progress: Progress | None = on_terminal
    ) -> None:
        if not isinstance(path, str | os.PathLike) or os.fspath(path) in ("", ":memory:"):
            raise InputError(f"An archive is a file, such as 'steel.duckdb', not {path!r}.")
        if not isinstance(timeout, int | float) or not timeout >= 0:
            raise InputError(f"The timeout is 0 or more seconds, not {timeout!r}.")
        self._file = ArchiveFile(Path(path).expanduser(), min(timeout, 1e6))
        self._progress = progress or silent
        self._reader = Reader(self._file)
        self._scope: str | None = None
        self._session: SqlSession | None = None

    def close(self) -> None:
        """Free the memory. There is nothing to save, since every change has been committed."""
        self._file.close()
        self._reader.forget()
        self._session = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<lamella.Archive {str(self._file.path)!r}>"

    @property
    def file(self) -> Path:
        return self._file.path

    @property
    def version(self) -> str:
        """Text that changes whenever anybody commits, to cache answers by."""
        return "-".join(map(str, self._reader.current().stamp))

    @property
    def collections(self) -> dict[str, str]:
        """The kind of each collection, by its name: `image`, `table` or `curve`."""
        return {name: each.kind for name, each in self._reader.current().layouts.items()}

    def collection(self, name: str) -> Archive:
        """The same archive, in which `collection` is this one unless a call names another."""
        scoped = copy.copy(self)
        scoped._scope, scoped._session = name, None
        return scoped

    def collection_of(self, query: Any) -> str:
        """The name of the collection in which a query is answered."""
        return str(self._ask(None, lambda snapshot: snapshot.layout.name, queries=(query,)))

    @property
    def ids(self) -> list[str]:
        """Every item's id: by collection, oldest first."""
        return self._reader.read(lambda state: [i for each in state.all(self._scope) for i in each.ids])

    @property
    def metrics(self) -> list[str]:
        """The stored metrics' names, oldest first."""
        return list({name: None for each in self._reader.current().all(self._scope) for name in each.entries})

    @property
    def default_metric(self) -> str:
        """The metric that queries use unless they name one. Assigning sets it wherever it exists."""
        state = self._reader.current()
        names = {each.entry(None).name for each in state.all(self._scope) if each.entries}
        return names.pop() if len(names) == 1 else state.choose(self._scope).entry(None).name

    @default_metric.setter
    def default_metric(self, name: str) -> None:
        from lamella.changes.stored_metrics import set_default

        set_default(self._file, name, self._scope)

    def ingest(
        self,
        *sources: Any,
        sheet: Any = None,
        collection: str | None = None,
        sample: str | None = None,
        id: str | None = None,
        attributes: str | Sequence[str] = (),
        features: str | Sequence[str] = (),
        ordinal: Mapping[str, Sequence[Any]] | None = None,
        curves: bool = False,
        x: str | int | None = None,
        y: str | int | None = None,
        compare: str | None = None,
        text: str | Sequence[str] = (),
        decimal: str | None = None,
        delimiter: str | None = None,
        header_row: int | None = None,
        encoding: str | None = None,
        replace: bool = False,
        pretrained: bool | None = None,
        embed: str | None = None,
        device: str | None = None,
        pixel_size_nm: float | None = None,
        databar_px: int | None = None,
        physical_scale_nm: float | None = None,
        executor: Executor | None = None,
        scheduler: str | None = None,
    ) -> IngestReport:
        """Add what is new or changed in image folders, tables, arrays, data frames or curves.

        With no source, `sheet` and `ordinal` update the stored items. docs/python.md explains the options.
        """
        from lamella.changes.ingest.dispatch import ingest
        from lamella.changes.ingest.options import ImageOptions
        from lamella.scheduler import executor_for
        from lamella_ingest.curves.options import CurveOptions
        from lamella_ingest.tables.options import TableOptions

        if len(sources) == 1 and isinstance(sources[0], list | tuple):
            listed = all(isinstance(source, str | os.PathLike) for source in sources[0])
            sources = tuple(sources[0]) if listed else sources
        if not isinstance(ordinal or {}, Mapping):
            raise InputError('`ordinal` gives each column its levels, as in {"etching": ["none", "heavy"]}.')
        levels = {
            name: [str(level).strip() for level in (given.split(",") if isinstance(given, str) else given)]
            for name, given in (ordinal or {}).items()
        }
        with reading_input():
            table_options = TableOptions(
                id,
                (*_listed(attributes or ()), *_listed(text or ())),
                levels,
                text=tuple(_listed(text or ())),
                decimal=decimal,
                delimiter=delimiter,
                header_row=header_row,
                encoding=encoding,
                features=tuple(_listed(features or ())),
            )
            x, y = (None if axis is None else str(axis) for axis in (x, y))
            curve_options = CurveOptions(table_options, x, y, compare=compare)  # type: ignore[arg-type]
        embed = None if embed is None else os.fspath(embed)
        with executor_for(executor, scheduler) as workers:
            image_options = ImageOptions(
                embed, physical_scale_nm, databar_px, pixel_size_nm, pretrained, workers, device
            )
            report = ingest(
                self._file,
                sources,
                sheet,
                self._named(collection),
                sample,
                table_options,
                image_options,
                curve_options if curves or curve_options != CurveOptions(table_options) else None,
                replace,
                self._progress,
            )
        report.notes += self._rebuild_blind()
        if report.skipped:
            first = "; ".join(f"{path}: {reason}" for path, reason in report.skipped[:3])
            warnings.warn(
                f"Skipped {len(report.skipped)} files (see the report's `skipped`). {first}", stacklevel=2
            )
        return report

    def annotate(self, column: str, values: Mapping[str, Any], *, teaching: bool = False) -> None:
        """Set an attribute for the items whose ids are the keys. None clears a value.

        `teaching` says that the column holds groups to learn from, so that it is no default component.
        """
        from lamella.changes.attributes import put_column
        from lamella.changes.transaction import editing
        from lamella.metrics.learned.fitting.teaching import mark_for_teaching

        if not hasattr(values, "items"):
            raise InputError("Give the values by id, as in {'a/17.tif': 'cracked'}.")
        by_id = {str(key): value for key, value in values.items()}
        with editing(self._file) as connection:
            put_column(connection, column, "attribute", list(by_id), list(by_id.values()))
            if teaching:
                mark_for_teaching(connection, column)

    def remove(
        self,
        ids: str | Iterable[str] | None = None,
        *,
        where: str | None = None,
        collection: str | None = None,
    ) -> int:
        """Remove the items that have one of the ids and meet the filter. Returns how many there were.

        They are in no answer from then on. `compact` wipes their traces from the file.
        """
        from lamella.changes.remove import remove

        listed = None if ids is None else [str(item_id) for item_id in _listed(ids)]
        return remove(self._file, listed, where, self._named(collection))

    def compact(self) -> list[str]:
        """Leave no trace of removed items in the file, and free their space. Returns what was done, in words.

        Each metric that has seen one is made again, so its distances may change.
        """
        from lamella.changes.compact import compact

        return compact(self._file, self._reader, self._progress)

    def index(
        self,
        kind: str | None = None,
        *,
        name: str | None = None,
        collection: str | None = None,
        regions: bool = False,
        despite: str | Sequence[str] | None = None,
        seed: int = 0,
        device: str | None = None,
        executor: Executor | None = None,
        scheduler: str | None = None,
    ) -> Built:
        """Build a metric from the features alone and make it the default. Returns its name.

        `kind` is `adaptive` by default, but `overlap` for spectra, loops and curves of differing ranges.
        Each collection that has features gets one, unless `collection` names one. `regions` also makes the
        parts of images, which `locate` searches; images that come later then get theirs too. `despite` names
        columns, such as the detector, whose effect is taken out of the features; the metric keeps them until
        `despite=[]`.
        """
        from lamella.changes.curve_features import renewed
        from lamella.changes.parts import PartsMaker
        from lamella.changes.rebuild import build, check_options
        from lamella.changes.transaction import take_in_edits
        from lamella.scheduler import executor_for

        take_in_edits(self._file)
        check_options(kind, seed)
        chosen, notes, names = self._reader.current().all(self._named(collection)), list[str](), {}
        measured = [each for each in chosen if not each.is_samples]
        pictured = [each.layout.name for each in chosen if each.layout.kind == "image"]
        if regions and not pictured:
            raise InputError("Regions are places in images, and there are no images to index.")
        columns, said = [str(column) for column in _listed(despite or ()) if column], list[str]()
        for column in columns:
            if not any(each.layout.find(column) for each in measured):
                raise not_found("column", column, {c.name for each in measured for c in each.layout.columns})
        with executor_for(executor, scheduler) as workers:
            for each in [each for each in measured if each.layout.width] or measured * (measured == chosen):
                own = each.layout.name
                theirs = (
                    None if despite is None else [column for column in columns if each.layout.find(column)]
                )
                with renewed(each, workers, self._progress, notes) as file:
                    names[own] = build(
                        file,
                        own,
                        kind,
                        name,
                        seed,
                        self._progress,
                        device,
                        workers,
                        despite=theirs,
                        notes=said,
                    )
            for images in pictured * bool(regions):
                PartsMaker(self._file, self._progress, device, workers).index(images, int(seed))
        if notes:
            warnings.warn(" ".join(notes), stacklevel=2)
        notes += said
        if len(set(names.values())) > 1:
            name = name or kind or "adaptive"
            notes += (f"For {own!r} it is {built!r}." for own, built in names.items() if built != name)
        name = name or next(iter(names.values()), kind or "adaptive")
        if any(each.is_samples and (each.count > 1 or not measured) for each in chosen):
            from lamella.changes.samples_metric import index_samples

            index_samples(self._file, self._reader, name, self._progress)
        return Built(name, notes)

    def learn(
        self,
        labels: str | None = None,
        *,
        where: str | None = None,
        name: str | None = None,
        group: str | None = None,
        scale: str | None = None,
        method: str = "ranking",
        select: str | None = None,
        components: str | Sequence[str] | None = None,
        without: str | Sequence[str] = (),
        weights: Mapping[str, Any] | None = None,
        dissimilarities: Mapping[str, Any] | None = None,
        epochs: int = 30,
        threshold: float = 0.01,
        seed: int = 0,
        collection: str | None = None,
    ) -> LearnReport:
        """Fit a weighted sum of components to the groups in a column, or take `weights` as given.

        It becomes the default if it wins on held-out items. docs/learning.md explains the options.
        """
        from lamella.changes.learn import learn
        from lamella.metrics.learned.fitting.recipe import make_recipe
        from lamella.metrics.learned.fitting.task import read_task

        name = "learned" if name is None else name
        options: dict[str, Any] = {"labels": labels, "group": group, "where": where, "seed": seed}
        options |= {
            "scale": scale,
            "method": method,
            "select": select,
            "epochs": epochs,
            "threshold": threshold,
        }
        recipe = make_recipe(components, without, weights, dissimilarities, **options)
        return learn(
            self._file, self._ask(collection, read_task, name, recipe, column=labels), self._progress
        )

    def remove_metric(self, name: str, *, collection: str | None = None) -> None:
        """Drop a stored metric. If it was the default, the newest other one becomes that."""
        from lamella.changes.stored_metrics import drop

        drop(self._file, name, self._named(collection))

    def restore_metric(self, earlier: StoredMetric) -> None:
        """Store a learned metric again, as `metric` returned it before it was replaced or removed."""
        from lamella.changes.stored_metrics import store_learned

        if earlier.learned is None:
            raise InputError(f"{earlier.name!r} is an index, which only `index` can make again.")
        store_learned(self._file, earlier.name, *earlier.learned, None)

    def has_regions(self, *, collection: str | None = None) -> bool:
        """Whether `index(regions=True)` has made parts for `locate` to search."""
        from lamella.verbs.info import has_parts

        return self._reader.read(has_parts, self._named(collection))

    def remove_regions(self, *, collection: str | None = None) -> None:
        """Drop the parts that `index(regions=True)` made."""
        from lamella.changes.parts import drop_parts

        drop_parts(self._file, self._named(collection))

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
        """The k nearest items, without the query itself. k is 10, or unlimited if `within` is given.

        `where` restricts the answers, not the route. `region` is (x, y, width, height) in a query image,
        and `attributes` describe a new item to a learned metric. `range` is the part of x in which to
        compare curves.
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
        """`nearest` for each query, on all cores."""
        return self._reader.read(
            nearest_many, self._named(collection), _listed(queries), k, where, within, metric, range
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

        liked, unliked = _queries(queries), _queries(unlike)
        hits = self._ask(
            collection, like, liked, unliked, k, where, metric, range, queries=[*liked, *unliked]
        )
        hits.illustrate = self._illustrate
        return hits

    def predict(
        self,
        queries: Any = None,
        *,
        labels: str,
        group: str | None = None,
        where: Filter = None,
        scale: str | None = None,
        attributes: Mapping[str, Any] | None = None,
        save: str | None = None,
        metric: str | None = None,
        collection: str | None = None,
    ) -> Predictions:
        """The likeliest value of the column `labels` for each query, or for each item that has none.

        `group` names what is held out whole for the score and the confidence; by default, the sample.
        `where` restricts the answers. `scale` takes numeric labels as "classes" or "numbers".
        `attributes` describe new items. `save` names a column for the result: new, or of earlier predictions.
        """
        from lamella.verbs.predict import predict

        listed = None if queries is None else _queries(queries)
        options = listed, attributes, group, where, metric, scale, self._progress
        found = self._ask(collection, predict, labels, *options, queries=listed or (), column=labels)
        if save is not None:
            from lamella.changes.predictions import save_predictions

            save_predictions(self._file, save, found)
        return found

    def outliers(
        self,
        k: int = 20,
        *,
        labels: str | None = None,
        group: str | None = None,
        where: Filter = None,
        scale: str | None = None,
        metric: str | None = None,
        collection: str | None = None,
    ) -> Outliers:
        """The k oddest items. With `labels`, the likeliest wrong ones there, and what they should be.

        `where` restricts the answers, which are still judged against all items.
        `group` and `scale` are as in `predict`.
        """
        from lamella.verbs.outliers import outliers, wrong_labels

        options = k, where, metric, self._progress
        if labels is not None:
            return self._ask(collection, wrong_labels, *options, labels, group, scale, column=labels)
        if group is not None or scale is not None:
            raise InputError(
                "A group and a scale belong to the search for wrong labels. Name them with --labels."
            )
        return self._ask(collection, outliers, *options, metric=metric)

    def duplicates(
        self,
        *,
        within: float | None = None,
        where: Filter = None,
        metric: str | None = None,
        collection: str | None = None,
    ) -> Duplicates:
        """Groups of copies among the items that meet `where`: images saved again, rows typed twice.

        `metric` only measures them, unless `within` asks for the groups that steps up to that distance join.
        """
        from lamella.verbs.duplicates import duplicates

        return self._ask(collection, duplicates, within, where, metric, self._progress, metric=metric)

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
        """The distance from one query to another."""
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
            side if side is None or type(side).__name__ == "StringArray" else _listed(side)
            for side in (sources, targets)
        ]
        firsts = [_listed(side[:1])[0] for side in sides if side is not None and len(side)]
        return self._ask(collection, distances, *sides, metric, range, queries=firsts)

    def path(self, a: Any, b: Any, *, metric: str | None = None, collection: str | None = None) -> Route:
        """The items on the shortest way from a to b, each with its distance from a."""
        route = self._ask(collection, path, a, b, metric, queries=(a, b))
        route.illustrate = self._illustrate
        return route

    def sql(self, query: str, parameters: Sequence[Any] | Mapping[str, Any] | None = None) -> SqlResult:
        """Run SQL in which `nearest`, `distance` and `path` are functions. Each call is one transaction."""
        if self._session is None:
            from lamella.changes.sql_session import SqlSession
            from lamella.sql.functions import SqlFunctions

            self._session = SqlSession(self._file, SqlFunctions(self), self._rebuild_blind)
        return self._session.run(query, parameters)

    def sandboxed_sql(
        self,
        query: str,
        *,
        max_rows: int = 10**6,
        max_bytes: float = np.inf,
        as_text: bool = False,
        seconds: float = 10,
        memory_bytes: int = 10**9,
    ) -> SqlResult:
        """The first rows of somebody else's SELECT, in a DuckDB that can read the archive and nothing else.

        Rows end soon after `max_bytes`. `as_text` gives DuckDB's own text for each value.
        DuckDB may overrun its limits on time and memory. To be sure of them, use a process of its own.
        """
        from lamella.sql.functions import SqlFunctions
        from lamella.store.sandbox import locked_down, select

        with locked_down(
            self._file, SqlFunctions(self, read_files=False), seconds, memory_bytes
        ) as connection:
            return SqlResult(select(connection, query, max_rows, max_bytes, as_text))

    @staticmethod
    def split_sql(text: str) -> tuple[list[str], str]:
        """The statements that a semicolon has ended, and the beginning of the next one."""
        from lamella.store.statements import split_finished

        return split_finished(text)

    def cluster(
        self,
        k: int,
        *,
        metric: str | None = None,
        seed: int = 0,
        save: str | None = None,
        collection: str | None = None,
    ) -> Clusters:
        """k-medoids. `save` names a column for the result: a new one, or that of an earlier clustering."""
        from lamella.verbs.cluster import cluster

        ids, loaded = self._ask(
            collection, lambda snapshot: (snapshot.ids, load_metric(snapshot, metric)), metric=metric
        )
        medoids, labels = cluster(loaded, np.arange(len(ids)), k, seed)
        clusters = Clusters(ids.tolist(), labels, ids[medoids].tolist())
        if save is not None:
            from lamella.changes.attributes import put_column
            from lamella.changes.transaction import editing

            with editing(self._file) as connection:
                put_column(connection, save, "cluster", clusters.ids, labels.tolist())
        return clusters

    def evaluate(
        self,
        labels: str,
        *,
        group: str | None = None,
        where: str | None = None,
        k: int = 10,
        scale: str | None = None,
        collection: str | None = None,
    ) -> Records:
        """P@k, mAP and clustering ARI of every metric and the baselines, with 95% intervals.

        `group` names a column, such as the specimen: matches from the query's own group are left out.
        Numbers and levels are also scored by their error and order. `scale` is as in `predict`.
        """
        from lamella.verbs.evaluate import evaluate

        return self._ask(collection, evaluate, labels, group, where, k, scale, self._progress, column=labels)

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
        """Draw tensors, distance, ratio, clusters, path, particles, or all. Needs the extra `plot`.

        `query` is the first item and `to` the one farthest from it, unless given. `k` counts clusters.
        """
        with requiring_extra("plot"):
            from lamella.plot.figure import draw, save

        figure = self._ask(
            collection, draw, picture, query, to, k, metric, queries=[] if query is None else [query]
        )
        if output is not None:
            save(figure, Path(output).expanduser(), overwrite)
        return figure

    def info(self, *, collection: str | None = None) -> Records:
        """The items, columns and metrics, and whether a rebuild is worth it."""
        from lamella.verbs.info import info

        return self._reader.read(info, self._named(collection))

    def check(self, *, repair: bool = False) -> None:
        """Verify the tables against each other; raise `ArchiveError` with all that is wrong.

        `repair` first takes in the rows and feature values that were edited in another client.
        """
        from lamella.verbs.check import problems

        if repair:
            from lamella.changes.transaction import editing

            with editing(self._file):
                pass
            self._rebuild_blind()
        if found := problems(self._file):
            raise ArchiveError("\n  ".join([f"{self._file.path} failed its check.", *found]))

    def export(
        self,
        what: str,
        path: AnyPath,
        *,
        metric: str | None = None,
        k: int = 10,
        overwrite: bool = False,
        collection: str | None = None,
    ) -> None:
        """Write items, features, curves, tensors, edges or neighbours as Parquet or CSV; graph as GraphML."""
        from lamella.verbs.export import export

        self._reader.read(
            export, self._named(collection), what, Path(path).expanduser(), metric, k, overwrite
        )

    def to_networkx(self, *, metric: str | None = None, collection: str | None = None) -> nx.Graph:
        """The metric's graph over ids. distance = (a shortest path's `weight`) ** (1 / graph["power"])."""
        from lamella.verbs.export import to_networkx

        return self._ask(collection, to_networkx, metric, metric=metric)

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

    def items(self, *, collection: str | None = None) -> Items:
        """A collection's rows of `items` in the order of `ids`, with each column's role and scale."""
        from lamella.verbs.items import Items

        return self._ask(collection, Items)

    def metric(self, name: str | None = None, *, collection: str | None = None) -> StoredMetric:
        """A stored metric's kind and, if it was learned, its weights and held-out scores."""
        from lamella.verbs.stored_metric import StoredMetric

        return self._ask(collection, StoredMetric, name, metric=name)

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

    def _ask(
        self,
        collection: str | None,
        verb: Callable[..., Answer],
        *arguments: Any,
        queries: Sequence[Any] = (),
        column: str | None = None,
        metric: str | None = None,
    ) -> Answer:
        """`verb(snapshot, *arguments)` on the named collection, or the one that the keywords point to."""
        name = self._scope if collection is None else collection
        return self._reader.ask(verb, arguments, name, queries, column, metric)

    def _named(self, collection: str | None) -> str | None:
        return self._scope if collection is None else collection

    def _rebuild_blind(self) -> list[str]:
        from lamella.changes.rebuild import rebuild_blind

        return rebuild_blind(self._file, self._progress)

    def _illustrate(self, hits: Hits) -> str:
        from lamella.pictures.sheet import hits_html

        return self._ask(None, hits_html, hits, queries=hits.ids) if hits.ids else "<p>No items.</p>"


def _listed(values: Any) -> list[Any]:
    """One name or a collection of queries, as a list."""
    if hasattr(values, "to_pylist"):
        return list(values.to_pylist())
    if isinstance(values, str | os.PathLike) or not isinstance(values, Iterable):
        return [values]
    if isinstance(values, Hits):
        return values.ids
    if hasattr(values, "columns") and hasattr(values, "to_dict"):
        return list(values.to_dict("records"))
    return values.tolist() if isinstance(values, np.ndarray) and values.dtype.kind == "U" else list(values)


def _queries(values: Any) -> list[Any]:
    """One query or several, as a list. Whole numbers are ids, so only floats make a bare vector."""
    if isinstance(values, Mapping) or (
        hasattr(values, "iloc") and values.ndim == 1 and values.dtype.kind == "f"
    ):
        return [values]
    listed = [] if values is None else values.ids if isinstance(values, Findings) else _listed(values)
    return [listed] if any(isinstance(each, float | np.floating) for each in listed) else listed
