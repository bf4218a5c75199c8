import openpyxl
import pytest

from lamella_ingest.tables.items import read_table
from lamella_ingest.tables.options import TableOptions


@pytest.fixture
def save(tmp_path):
    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(save):
    """Reads text or bytes as a file."""
    return lambda content, name="table.csv", **options: read_table(
        save(content, name), TableOptions(**options)
    )


@pytest.fixture
def workbook(tmp_path):
    def workbook(edit=lambda book: None, **sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        edit(book)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return workbook
