"""A first look at someone's data, for `fourfold add`."""

from pathlib import Path

import numpy as np

from ..errors import FourfoldError
from .guards import blanks, distinct_values, is_identifier, uselessness
from .image_sets import image_column
from .inference import Conventions, settle_column
from .loading import Loaded
from .schema import Kind

_SAMPLE_ROWS = 5000
_FEW_OTHER_COLUMNS = 5


def choose_kind(root: Path, loaded: Loaded) -> Kind:
    """Texts, if nearly every row has one and little else is on offer. Otherwise a table."""
    table, data = loaded.table, loaded.data
    if loaded.pictures is not None or image_column(root, loaded):
        return "image"
    if data.text:
        return "text"
    conventions = Conventions.of(table.columns, data, table.form.separator)
    taken = {data.target, *data.drop, *loaded.split_columns.values()}
    prose = phrases = others = 0
    for name in [name for name in table.columns if name not in taken]:
        sample = table.columns[name][:: len(table) // _SAMPLE_ROWS + 1]
        try:
            column, cells = settle_column(name, sample, conventions, data.types.get(name))
        except FourfoldError:
            others += 1  # ingestion explains, if the column is needed
            continue
        filled, distinct = int(np.count_nonzero(~blanks(cells))), distinct_values(cells)
        if uselessness(name, filled, distinct, len(cells)):
            continue
        if column.type == "text" and filled >= 0.8 * len(cells):
            prose += 1
        elif column.type == "category" and distinct > filled / 2:
            phrases += 1
        elif not is_identifier(column, cells, filled, distinct):
            others += 1
    return (
        "text" if (prose and others <= _FEW_OTHER_COLUMNS) or (phrases and not others) else "table"
    )
