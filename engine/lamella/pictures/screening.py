"""A screening as one page of HTML that can be filed."""

import io
from datetime import datetime
from html import escape

import numpy as np
from PIL import Image

import lamella
from lamella.errors import InputError, NotFoundError
from lamella.pictures import sheet
from lamella.pictures.album import Album, picture
from lamella.printing import cell_text
from lamella.queries import Id
from lamella.reading.snapshot import Snapshot
from lamella.results import Evidence, Screening
from lamella_ingest.images.display import as_jpeg

_SIDE, _MOST_PICTURED = 400, 100
_HEAT, _OPAQUEST = (255, 48, 0), 0.6
_COLOURS = {"like": "#1a7f37", "unlike": "#c62828", "unknown": "#5c6472"}
_METHOD = (
    "Each item is scored by its distance from the reference; a usual reference has about 1. The p-value is "
    "the share of the references that score as high when they are held out (a conformal p-value). An item is "
    "unlike the reference if that is at most the rate of false alarms. The batch has a permutation test."
)


def screening_report(snapshot: Snapshot, found: Screening) -> str:
    """The verdict, the strangest items beside their nearest references, and then every item."""
    rows = found.fetchall()
    unlike = sorted((at for at, row in enumerate(rows) if row[1] == "unlike"), key=lambda at: -rows[at][3])
    sections = [_section(snapshot, rows[at], found.evidence[at]) for at in unlike[:_MOST_PICTURED]]
    head = "".join(f'<th style="text-align:left">{name}</th>' for name in found.columns)
    lines = "".join(
        f'<tr style="color:{_COLOURS[row[1]] if row[1] != "like" else "inherit"}">'
        + "".join(f'<td style="text-align:left">{escape(cell_text(value))}</td>' for value in row)
        + "</tr>"
        for row in rows
    )
    body = "".join(f"<div>{escape(note)}</div>" for note in found.notes)
    body += "<h2>Unlike the reference</h2>" * any(sections) + "".join(sections)
    body += f"<h2>All items</h2><table><thead><tr>{head}</tr></thead><tbody>{lines}</tbody></table>"
    title = (
        f"Screening: {found.batch.verdict} the reference"
        if found.batch and found.batch.p_value
        else "Screening"
    )
    now = f"{datetime.now().astimezone():%Y-%m-%d %H:%M %Z}"
    about = f"{snapshot.file.path.name} · {now} · Lamella {lamella.__version__}"
    return sheet.page(title, about, f"{body}<h2>Method</h2><p>{_METHOD}</p>")


def _section(snapshot: Snapshot, row: tuple[str, ...], evidence: Evidence) -> str:
    """Nothing for an item that has no picture, or whose file has gone."""
    query, nearest = (
        Id(each) if isinstance(each, str) else each for each in (evidence.item, evidence.nearest)
    )
    try:
        own = picture(snapshot, query, _SIDE, False, nearest, None)
        figures = [(own, "Item" if own.media_type == "image/jpeg" else f"Item, and in grey {nearest}")]
        if evidence.heat is not None:
            figures.append((own._replace(content=_heated(own.content, evidence.heat)), "Where it is unusual"))
        if own.media_type == "image/jpeg" and nearest:
            jpeg = Album(snapshot).jpeg(str(nearest), _SIDE)
            figures.append((own._replace(content=jpeg), f"Approved: {nearest}"))
    except (NotFoundError, InputError):
        return ""
    shown = sheet.grid(sheet.figure(sheet.inline(*each, None), escape(caption)) for each, caption in figures)
    return f'<h3 style="margin-bottom:0">{escape(row[0])}</h3><div>{escape(row[4])}</div>{shown}'


def _heated(jpeg: bytes, heat: np.typing.NDArray[np.float64]) -> bytes:
    shown = Image.open(io.BytesIO(jpeg)).convert("RGB")
    cells = Image.fromarray((heat / max(heat.max(), 1)).astype(np.float32))
    tint = np.asarray(cells.resize(shown.size, Image.Resampling.BICUBIC)).clip(0, 1)
    shown.paste(_HEAT, mask=Image.fromarray((255 * _OPAQUEST * tint).astype(np.uint8)))
    return as_jpeg(np.asarray(shown), _SIDE)
