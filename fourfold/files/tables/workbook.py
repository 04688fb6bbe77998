"""Excel and OpenDocument workbooks."""

import io
import zipfile
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import ParseError

import pandas as pd

from ...core.errors import FourfoldError, SettingError, listing, suggestion
from .. import limits
from ..cells import as_text, find_name, fold
from ..frames import EXACT_BELOW
from ..sources import Source
from .formulas import unworked_formulas
from .merges import merged_ranges
from .rows import CHUNK_CELLS, HEAD_ROWS, Reader, find_header, is_blank, note_empty_rows, to_frame

_STRAY_CELL_FIX = "Delete any cells far from the table (Ctrl-End goes there), or save it as CSV."


def read_workbook(source: Source, reader: Reader) -> Iterator[pd.DataFrame]:
    from python_calamine import CalamineError, CalamineWorkbook

    reader.unit = "row"
    content = io.BytesIO(source.read())
    try:
        book = zipfile.ZipFile(content) if zipfile.is_zipfile(content) else None
        size = sum(member.file_size for member in book.infolist()) if book else 0
        limits.check(size, limits.WHOLE_FILE_BYTES, source.name, "bytes", "Save it as CSV.")
        document = book.read("content.xml") if book and "content.xml" in book.namelist() else b""
        content.seek(0)
        workbook = CalamineWorkbook.from_filelike(content)
        sheet = _choose_sheet(workbook, reader, source.name, merges=not document)
        cells = sheet.to_python(skip_empty_area=True)
        merged = [*merged_ranges(document, sheet.name)] if document else sheet.merged_cell_ranges
        unworked = unworked_formulas(book, sheet.name) if book else []
    except (CalamineError, zipfile.BadZipFile, ParseError) as error:
        is_too_large = "Cell limit" in str(error)
        fix = _STRAY_CELL_FIX if is_too_large else "Save it again, without a password."
        raise FourfoldError(f"{source.name} can't be read as a workbook: {error}. {fix}") from None
    reader.found["sheet"] = sheet.name
    top, left = sheet.start or (0, 0)
    rows = [(number, row) for number, row in enumerate(cells, top + 1) if not is_blank(row)]
    header = find_header([row for _, row in rows[:HEAD_ROWS]], reader, source.name)
    below = rows[header.first_row :]
    body = [
        (number, row)
        for number, row in below
        if not header.row or row[0] != header.row[0] or list(map(as_text, row)) != header.row
    ]
    heading = rows[max(header.first_row - 1, 0)][0]
    if places := [f"{letters}{number}" for letters, number in unworked if number >= heading]:
        raise FourfoldError(
            f"{source.name} stores no value for the formula in {listing(places, 3)}, as happens "
            "when a program wrote it. Open it in a spreadsheet, recalculate, and save it."
        )
    _fill_merged(dict(body), merged, left)
    if below:
        note_empty_rows(rows[-1][0] - below[0][0] + 1 - len(below), reader, source.name)
    step = max(1, CHUNK_CELLS // len(header.names))
    for start in range(0, len(body) or 1, step):
        part = body[start : start + step]
        reader.progress = (start + len(part)) / max(len(body), 1)
        exact = [list(map(_whole_as_int, row)) for _, row in part]
        yield to_frame(exact, header.names, [number for number, _ in part])


def _whole_as_int(cell: Any) -> Any:
    """A workbook stores every number as a float."""
    is_whole = type(cell) is float and cell.is_integer() and abs(cell) < EXACT_BELOW
    return int(cell) if is_whole else cell


def _fill_merged(rows: dict[int, list[Any]], ranges: list[Any], left: int) -> None:
    """Give a merged cell's value to each cell that it covers. `rows` are by their number."""
    last = max(rows, default=0)
    for (top, start), (bottom, end) in ranges:
        first, span = rows.get(top + 1, []), slice(start - left, end - left + 1)
        # A row that holds nothing else is a heading or a footnote.
        if start >= left and first[span] and not is_blank(first[: span.start] + first[span.stop :]):
            for row in filter(None, map(rows.get, range(top + 1, min(bottom + 1, last) + 1))):
                row[span] = [first[span.start]] * len(row[span])


def _choose_sheet(workbook: Any, reader: Reader, file: str, *, merges: bool) -> Any:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    if stated := reader.stated.sheet:
        if (name := find_name(stated, workbook.sheet_names)) is None:
            advice = suggestion(stated, workbook.sheet_names)
            raise SettingError("data.sheet", f"is {stated!r}, which {file} lacks. {advice}")
        return workbook.get_sheet_by_name(name, load_merged_cells=merges)
    sheets = [
        workbook.get_sheet_by_name(sheet.name, load_merged_cells=merges)
        for sheet in workbook.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    if not (sheets := [sheet for sheet in sheets if sheet.start is not None]):
        raise FourfoldError(f"{file} is empty.")
    wanted = {fold(name) for name in reader.wanted}

    def fit(sheet: Any) -> tuple[int, int]:
        rows = sheet.to_python(nrows=50)
        named = [len(wanted.intersection(map(fold, row))) for row in rows]
        return max(named), sheet.height

    fits = [fit(sheet) for sheet in sheets] if len(sheets) > 1 else [(0, 0)]
    named, height = max(fits)
    # A sheet that is far shorter than the longest is a summary or a key to the columns.
    tables = [s for s, f in zip(sheets, fits, strict=True) if f[0] == named and f[1] * 10 >= height]
    if len(tables) > 1:
        raise FourfoldError(
            f"{file} has a table on each of the sheets {listing(s.name for s in tables)}. "
            "Save one as a file of its own. Or name it in data.sheet."
        ).mended_by("data.sheet")
    if len(sheets) > 1:
        reader.notes.append(f"{file}: read the sheet {tables[0].name!r}.")
    return tables[0]
