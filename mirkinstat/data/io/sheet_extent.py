"""A guard against xlsx sheets with a stray cell, whose bounding range calamine allocates whole."""

import re
from io import BytesIO
from zipfile import BadZipFile, ZipFile
lazy from xml.etree import ElementTree

lazy from xlsxwriter.utility import xl_cell_to_rowcol

from mirkinstat.errors import DataError

# A range of more cells than MAX_SPARSE_CELLS needs a value in at least MIN_DENSITY of them.
MAX_SPARSE_CELLS, MIN_DENSITY = 2_000_000, 0.01
DIMENSION_PATTERN = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]+\d+)"')
NONBLANK_CELL_PATTERN = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>(?!</)')


def check_sheet_extent(content: bytes, sheet_name: str) -> None:
    """Raise `DataError` if the values of an xlsx sheet span a large and almost empty range."""
    try:
        with ZipFile(BytesIO(content)) as archive:
            path = _find_sheet_path(archive, sheet_name)
            with archive.open(path) as file:
                dimension = DIMENSION_PATTERN.search(file.read(4096))
            xml_size = archive.getinfo(path).file_size
            if dimension and _count_cells(dimension[1]) <= max(MAX_SPARSE_CELLS, xml_size):
                return
            # The declared dimension is optional, and includes cells that are only formatted.
            cells = NONBLANK_CELL_PATTERN.findall(archive.read(path))
    except BadZipFile, KeyError, ElementTree.ParseError:
        return  # xls, xlsb or ods, or a damaged file, which calamine reports
    if not cells:
        return
    lowest = max(cells, key=lambda cell: int(cell[1]))
    rightmost = max(cells, key=lambda cell: (len(cell[0]), cell[0]))
    cell_count = _count_cells(rightmost[0] + lowest[1])
    if cell_count > max(MAX_SPARSE_CELLS, len(cells) / MIN_DENSITY):
        corners = " and ".join(dict.fromkeys(b"".join(c).decode() for c in (lowest, rightmost)))
        raise DataError(
            f"Sheet {sheet_name!r} extends to {corners}, but only {len(cells):,} of its "
            f"{cell_count:,} cells have a value; the limit for so sparse a sheet is "
            f"{MAX_SPARSE_CELLS:,} cells. Delete the cells outside the table."
        )


def _count_cells(reference: bytes) -> int:
    """Return the number of cells in the range from A1 to `reference`."""
    row, column = xl_cell_to_rowcol(reference.decode())
    return int((row + 1) * (column + 1))


def _find_sheet_path(archive: ZipFile, sheet_name: str) -> str:
    """Return the member of `archive` that holds the sheet. Raise `KeyError` if there is none."""
    relations = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target_by_id = {item.attrib["Id"]: item.attrib["Target"] for item in relations}
    id_by_name = {
        sheet.get("name"): value
        for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        for key, value in sheet.items()
        if key.endswith("}id")
    }
    target = target_by_id[id_by_name[sheet_name]]
    return target[1:] if target.startswith("/") else f"xl/{target}"
