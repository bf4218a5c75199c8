"""A source that is read in pieces gives the same archive as one that is read whole."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest

import lamella
from lamella_ingest.tables import pieces
from lamella_ingest.tables.options import TableOptions


@pytest.mark.parametrize("form", ["npy", "parquet", "array", "arrow", "frame"])
def test_a_large_source_gives_the_same_in_pieces(tmp_path, monkeypatch, form):
    values = np.random.default_rng(0).normal(size=(50, 3)).astype(np.float32)
    values[:25, 2] = np.nan
    table = pa.table(
        {
            "id": [f"r{row}" for row in range(50)],
            **{f"x{at}": pa.array(values[:, at], from_pandas=True) for at in range(3)},
        }
    )
    np.save(tmp_path / "t.npy", values)
    pyarrow.parquet.write_table(table, tmp_path / "t.parquet")
    source = {"array": values, "arrow": table, "frame": table.to_pandas()}.get(form, tmp_path / f"t.{form}")
    whole, pieced = lamella.connect(tmp_path / "whole.duckdb"), lamella.connect(tmp_path / "pieced.duckdb")
    whole.ingest(source)
    monkeypatch.setattr(pieces, "CELLS_A_PIECE", 60)
    assert (pieced.ingest(source).added, pieced.ingest(source).unchanged) == (50, 50)
    assert pieced.sql("FROM items").to_arrow().equals(whole.sql("FROM items").to_arrow())
    assert pieced.sql("SELECT DISTINCT typeof(x0) FROM items").fetchall() == [("FLOAT",)]
    if form == "npy":
        assert pieced.ingest(source.rename(tmp_path / "moved.npy")).unchanged == 50
    elif form == "parquet":
        pyarrow.parquet.write_table(
            table.set_column(0, "id", pa.array([*table["id"].to_pylist()[:-1], "r0"])), source
        )
        with pytest.raises(lamella.InputError, match="'r0' is repeated"):
            pieced.ingest(source)
        assert pieced.sql("FROM items").to_arrow().equals(whole.sql("FROM items").to_arrow())
    pieced.check()


@pytest.mark.parametrize(
    ("cell", "streamed"),
    [
        (lambda row: f'"grün\n{row % 3}"', True),
        (lambda row: f"{row},5" if row > 30 else "", False),
        (lambda row: f"{1 + row // 3:02}/02/2024", False),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_a_large_text_file_gives_the_same_in_pieces(tmp_path, monkeypatch, cell, streamed, encoding):
    rows = [f"r{row};{row * 7 % 11},25;{row % 5},5;{cell(row)}" for row in range(50)]
    source = tmp_path / "t.csv"
    source.write_bytes("\r\n".join(["Run 7", "", "id;a;b;c", *rows, *[";;;"] * 99]).encode(encoding))
    whole, pieced = lamella.connect(tmp_path / "whole.duckdb"), lamella.connect(tmp_path / "pieced.duckdb")
    assert whole.ingest(source).added == 50
    monkeypatch.setattr(pieces, "BYTES_A_PIECE", 201)
    count = len(list(pieces.read_in_pieces(source, TableOptions())))
    assert (count > 3) == (streamed and encoding != "utf-16")
    assert (pieced.ingest(source).added, pieced.ingest(source).unchanged) == (50, 50)
    assert pieced.sql("FROM items").to_arrow().equals(whole.sql("FROM items").to_arrow())

    text = source.read_bytes().decode(encoding).replace("r44;0,25", "r44;O,25")
    source.write_bytes(text.encode(encoding))
    line = text[: text.index("r44")].count("\n") + 1
    with pytest.raises(lamella.InputError, match=f"line {line}, column 'a'"):
        pieced.ingest(source)
