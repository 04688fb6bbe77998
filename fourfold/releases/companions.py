"""Telling data from the markers, checksums and notes that are delivered beside it."""

import re
from pathlib import Path

from ..data.cells import fold
from ..data.images import IMAGE_SUFFIXES, is_image
from ..data.schema import Schema
from ..data.sources import _OTHER_ARCHIVES, Source, is_container
from ..data.tables import FORMATS, read_table_chunks
from ..errors import FourfoldError

# As in training, a .json or .txt file may well be a description.
_DATA_SUFFIXES = {*FORMATS, *IMAGE_SUFFIXES, *_OTHER_ARCHIVES, ".npz"} - {".json"}


def is_companion(path: Path, schema: Schema) -> bool:
    """Whether it is empty, or is data neither by its extension nor by its content."""
    source = Source(path.name, path)
    try:
        with source.open() as content:
            start = content.read(4096).decode(errors="replace")
    except FourfoldError:
        return False  # scoring it will say why it can't be opened
    if not start:
        return True
    if source.suffix in _DATA_SUFFIXES or is_container(path):
        return False
    if schema.kind == "image" and is_image(source):
        return False
    try:
        found = next(read_table_chunks(path, schema), [])
    except FourfoldError:  # a damaged table still shows its columns
        found = re.split(r'[,;|\t"\r\n]', start)
    wanted = [column.name for column in schema.columns] or [schema.image_column or "path"]
    return set(map(fold, found)).isdisjoint(map(fold, wanted))
