"""Boxes in a picture. Light to import."""

from lamella_ingest.errors import IngestError


def require_inside(region: tuple[int, int, int, int], rows: int, columns: int) -> None:
    x, y, width, height = region
    if min(x, y) < 0 or min(width, height) < 1 or x + width > columns or y + height > rows:
        raise IngestError(
            f"the region x={x}, y={y}, width={width}, height={height} does not lie inside the picture, "
            f"which is {columns} x {rows} pixels without its data bar"
        )
