"""Formulas that no spreadsheet has worked out, which calamine would give as blanks or zeros."""

import re
import zipfile
from xml.etree import ElementTree

# A cell's attributes and stored value. Programs that write a workbook leave it out, or put 0.
_FORMULA = re.compile(
    rb"<(?:\w+:)?c ([^<>]*)>\s*<(?:\w+:)?f(?:[^<>]*/>|[^<>]*>[^<]*<[^<>]*>)"
    rb"\s*(?:<(?:\w+:)?v(?: [^<>]*)?>([^<]*))?"
)
_PLACE = re.compile(rb"""\br=["']([A-Z]+)([0-9]+)""")


def unworked_formulas(book: zipfile.ZipFile, sheet: str) -> list[tuple[str, int]]:
    """The column letters and row number of each, in an .xlsx or .xlsm workbook."""
    if "xl/workbook.xml" not in book.namelist():
        return []
    workbook = ElementTree.fromstring(book.read("xl/workbook.xml"))
    links = ElementTree.fromstring(book.read("xl/_rels/workbook.xml.rels"))
    entry = next(each for each in workbook.iterfind(".//{*}sheet") if each.get("name") == sheet)
    key = next(value for name, value in entry.items() if name.endswith("}id"))
    target = next(link.attrib["Target"] for link in links if link.get("Id") == key)
    content = book.read(target[1:] if target.startswith("/") else f"xl/{target}")
    formulas = _FORMULA.findall(content) if re.search(rb"[<:]f[ >]", content) else []
    is_pending = workbook.find("{*}calcPr[@fullCalcOnLoad]") is not None
    if not (is_pending and all(value == b"0" for _, value in formulas)):
        formulas = [each for each in formulas if not each[1] and b'"str"' not in each[0]]
    places = filter(None, (_PLACE.search(attributes) for attributes, _ in formulas))
    return [(place[1].decode(), int(place[2])) for place in places]
