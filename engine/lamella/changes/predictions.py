"""Stores predictions as columns of `items`."""

from lamella.changes.attributes import put_column
from lamella.changes.transaction import editing
from lamella.errors import InputError
from lamella.results import Predictions
from lamella.store import item_columns, items
from lamella.store.file import ArchiveFile

_MARK = "Written by lamella predict"
"""A comment goes with its column, so a user's later column of the same name does not inherit it."""


def save_predictions(file: ArchiveFile, name: str, predictions: Predictions) -> None:
    """`name` and `name_confidence`, with `name_low` and `name_high` for an interval."""
    if not isinstance(name, str) or not (name := name.strip()):
        raise InputError(f"{name!r} cannot be a column's name. Choose another.")
    found = predictions.to_dict()
    columns = {name: found["prediction"]}
    columns |= {f"{name}_{part}": found[part] for part in ("confidence", "low", "high") if part in found}
    with editing(file) as connection:
        remarks, stored = item_columns.remarks(connection), items.collections_of(connection, predictions.ids)
        if predictions.ids and not stored:
            raise InputError(
                "Only stored items can keep a prediction. Ingest these first, or leave out --save."
            )
        for title, values in columns.items():
            if remarks.get(title.casefold(), _MARK) != _MARK:
                raise InputError(f"{title!r} is a column that `predict` did not make. Choose another name.")
            by_id = {i: value for i, value in zip(predictions.ids, values, strict=True) if i in stored}
            if title.casefold() in remarks or any(value is not None for value in by_id.values()):
                levels = () if title == f"{name}_confidence" else predictions.levels
                put_column(connection, title, "prediction", list(by_id), list(by_id.values()), levels)
                item_columns.put_remark(connection, title, _MARK)
