"""The SQL box's answers."""

import io
from typing import Any

from starlette.responses import Response

from lamella import printing
from lamella.errors import InputError
from lamella.results import SqlResult
from lamella.web.catalogue import Catalogue
from lamella.web.gallery import Gallery
from lamella.web.parameters import Parameters

SHOWN_ROWS, DOWNLOADED_ROWS = 500, 1_000_000
_SHOWN_CHARACTERS = 1000
_LARGEST_EXACT_INTEGER = 2**53  # In JavaScript.


def rows(gallery: Gallery, given: Parameters) -> dict[str, Any]:
    result = SqlResult(gallery.sql.select(given.text("sql"), SHOWN_ROWS + 1))
    found = result.fetchall()
    shown = found[:SHOWN_ROWS]

    def with_cards(catalogue: Catalogue) -> dict[str, Any]:
        positions = catalogue.positions
        columns = [
            {row[at] for row in shown if isinstance(row[at], str)} for at in range(len(result.columns))
        ]
        of_ids = [bool(texts) and texts <= positions.keys() for texts in columns]
        ids = set().union(*(texts for texts, wanted in zip(columns, of_ids, strict=True) if wanted))
        return {"ofIds": of_ids, "items": catalogue.cards(ids)}

    return gallery.read(lambda: with_cards(gallery.catalogue(None))) | {
        "columns": result.columns,
        "rows": [[_cell(value) for value in row] for row in shown],
        "more": len(found) > SHOWN_ROWS,
    }


def download(gallery: Gallery, given: Parameters) -> Response:
    table, stream = gallery.sql.select(given.text("sql"), DOWNLOADED_ROWS + 1), io.StringIO()
    if table.num_rows > DOWNLOADED_ROWS:
        raise InputError(
            f"The page downloads up to {DOWNLOADED_ROWS:,} rows. For more, use `lamella sql --format csv`."
        )
    printing.write_csv(table.column_names, SqlResult(table).rows(), stream)
    headers = {"Content-Disposition": 'attachment; filename="result.csv"'}
    return Response(stream.getvalue(), media_type="text/csv", headers=headers)


def _cell(value: Any) -> Any:
    if (
        value is None
        or isinstance(value, float)
        or (isinstance(value, int) and abs(value) < _LARGEST_EXACT_INTEGER)
    ):
        return value
    text = str(value)
    return text if len(text) <= _SHOWN_CHARACTERS else text[:_SHOWN_CHARACTERS] + "…"
