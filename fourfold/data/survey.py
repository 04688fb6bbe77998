"""Which network family suits some data, for `fourfold add`."""

from pathlib import Path

from ..features import settle_column
from ..files.cells import CellError, distinct_values
from ..files.sources import IMAGE_SUFFIXES
from .dataset import Dataset
from .guards import UNNAMED, blanks, is_identifier
from .loading import Loaded, conventions_of

_SAMPLE_ROWS = 5000


def likely_need(loaded: Loaded) -> str | None:
    """Texts, if the table has only short phrases, which would each pass for an identifier."""
    table, data = loaded.table, loaded.data
    conventions = conventions_of(loaded)
    taken, has_phrases = (
        {*data.targets, *data.drop, data.weight, *loaded.split_columns.values()},
        False,
    )
    for name in [name for name in table.columns if name not in taken]:
        sample = table.columns[name][:: len(table) // _SAMPLE_ROWS + 1]
        try:
            column, cells = settle_column(name, sample, conventions, data.types.get(name))
        except CellError:
            return None  # which ingestion explains
        if column.shape:
            return None
        filled, distinct = int((~blanks(cells)).sum()), distinct_values(cells)
        if column.type == "category" and distinct > filled / 2:
            has_phrases |= any(map(_is_phrase, filter(None, cells.tolist())))
        elif (
            distinct > 1
            and not UNNAMED.fullmatch(name)
            and not is_identifier(column, cells, filled, distinct)
        ):
            return None
    return "text" if has_phrases else None


def _is_phrase(cell: str) -> bool:
    return " " in cell and Path(cell).suffix.lower() not in IMAGE_SUFFIXES


def suited_family(dataset: Dataset) -> str:
    """Every family uses every column. The choice says which of them its settings are about."""
    types = {column.type for column in dataset.learnt_columns}
    return "cnn" if "image" in types else "rnn" if types == {"text"} else "ann"
