"""Telling data from the markers, checksums and notes that are delivered beside it."""

import re
from contextlib import suppress
from pathlib import Path

from ..core.errors import FourfoldError
from ..data.encoder import Encoder
from ..data.names import name_key
from ..files.images import is_image
from ..files.sources import IMAGE_SUFFIXES, OTHER_ARCHIVES, Source, is_container
from ..files.tables import FORMATS
from ..model.pieces import loose_suffixes, read_pieces

# As in training, a .json or .txt file may well be a description.
_DATA_SUFFIXES = {*FORMATS, *IMAGE_SUFFIXES, *OTHER_ARCHIVES, ".npz"} - {".json"}


def is_companion(path: Path, encoder: Encoder) -> bool:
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
    found = re.split(r'[,;|\t"\r\n]', start)  # even a damaged table shows its columns
    if loose_suffixes(encoder).isdisjoint(IMAGE_SUFFIXES):
        with suppress(FourfoldError):
            found = next((piece.shown for piece in read_pieces(path, encoder)), [])
    elif is_image(source):  # `read_pieces` would take any file for one
        return False
    wanted = [name for feature in encoder.features for name in (feature.name, *feature.aliases)]
    return set(map(name_key, found)).isdisjoint(map(name_key, wanted))
