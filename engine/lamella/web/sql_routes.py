"""The SQL box's answers. A query runs once: what is downloaded is the result that is shown."""

import io
import re
import secrets
from typing import Any

from starlette.responses import Response

from lamella import printing
from lamella.errors import InputError, NotFoundError
from lamella.results import SqlResult
from lamella.web.gallery import Gallery
from lamella.web.parameters import Parameters

SHOWN_ROWS, DOWNLOADED_ROWS, DOWNLOADED_BYTES = 500, 1_000_000, 200_000_000
KEPT_RESULTS = 4
_SHOWN_CHARACTERS = 1000
_NUMERIC_TYPE = re.compile(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\([\d, ]*\)")


def rows(gallery: Gallery, given: Parameters) -> dict[str, Any]:
    table = gallery.sql.select(
        given.text("sql"), max_rows=DOWNLOADED_ROWS + 1, max_bytes=DOWNLOADED_BYTES, as_text=True
    )
    whole, token = (
        table.num_rows <= DOWNLOADED_ROWS and table.nbytes <= DOWNLOADED_BYTES,
        secrets.token_hex(8),
    )
    gallery.results = dict([*gallery.results.items(), (token, table if whole else None)][-KEPT_RESULTS:])
    shown = SqlResult(table.slice(0, SHOWN_ROWS)).fetchall()
    types = [field.metadata[b"type"].decode() for field in table.schema]
    texts = [
        {row[at] for row in shown} - {None} if kind == "VARCHAR" else set() for at, kind in enumerate(types)
    ]

    def with_cards() -> dict[str, Any]:
        catalogues = list(map(gallery.catalogue, gallery.archive.collections))
        homes = {text: each for each in catalogues for text in set().union(*texts) if text in each.positions}
        of_ids = [bool(column) and column <= homes.keys() for column in texts]
        ids = set().union(*(column for column, wanted in zip(texts, of_ids, strict=True) if wanted))
        return {"ofIds": of_ids, "items": [homes[each].cards([each], columns=())[0] for each in ids]}

    return gallery.read(with_cards) | {
        "columns": table.column_names,
        "numeric": [bool(_NUMERIC_TYPE.fullmatch(kind)) for kind in types],
        "rows": [[_shortened(text) for text in row] for row in shown],
        "total": table.num_rows if whole else None,
        "result": token,
    }


def download(gallery: Gallery, given: Parameters) -> Response:
    results, stream = gallery.results, io.StringIO()
    if given.text("result") not in results:
        raise NotFoundError("The server no longer has this result. Press Run, and download the new one.")
    if (table := results[given.text("result")]) is None:
        raise InputError(
            f"The page downloads up to {DOWNLOADED_ROWS:,} rows and {DOWNLOADED_BYTES // 10**6} MB. "
            "For more, use `lamella sql --format csv`."
        )
    printing.write_csv(table.column_names, SqlResult(table).rows(), stream)
    return Response(stream.getvalue(), media_type="text/csv")


def _shortened(text: str | None) -> str | None:
    return text if text is None or len(text) <= _SHOWN_CHARACTERS else text[:_SHOWN_CHARACTERS] + "…"
