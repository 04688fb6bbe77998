"""An OpenDocument sheet's merged cells, which calamine can't tell."""

import io
import re
from collections.abc import Iterator
from xml.etree import ElementTree

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"

Corner = tuple[int, int]


def merged_ranges(document: bytes, sheet: str) -> Iterator[tuple[Corner, Corner]]:
    """The first and last row and column of each, from 0. `document` is the `content.xml`."""
    if not re.search(rb"-spanned=.(?!1\b)", document):
        return
    row, is_wanted = 0, False
    for event, element in ElementTree.iterparse(io.BytesIO(document), ("start", "end")):
        if event == "start" and element.tag == f"{_TABLE}table":
            row, is_wanted = 0, element.get(f"{_TABLE}name") == sheet
        elif event == "end" and element.tag == f"{_TABLE}table-row":
            column = 0
            for cell in element if is_wanted else ():
                height, width = _number(cell, "rows-spanned"), _number(cell, "columns-spanned")
                if height * width > 1:
                    yield (row, column), (row + height - 1, column + width - 1)
                column += _number(cell, "columns-repeated")
            row += _number(element, "rows-repeated")
            element.clear()


def _number(element: ElementTree.Element, name: str) -> int:
    written = element.get(f"{_TABLE}number-{name}", "")
    return int(written) if written.isdecimal() else 1
