"""What one request may ask of the server."""

from ..data.schema import Schema

BODY_BYTES = 32 << 20
BODY_SECONDS = 60
CELL_CHARACTERS = 100_000
IMAGE_PIXELS = 70_000_000
REQUEST_PIXELS = 500_000_000
ROWS = {"table": 10_000, "text": 10_000, "image": 256}
# Reasons cost some hundred predictions a row.
EXPLAINED_ROWS = {"table": 1_000, "text": 16, "image": 16}
_EXPLAINED_CELLS = 20_000_000


def most_rows(schema: Schema, *, explain: bool) -> int:
    if not explain:
        return ROWS[schema.kind]
    # A wide table's row is predicted again for each of its columns.
    affordable = _EXPLAINED_CELLS // max(1, len(schema.columns)) ** 2
    return max(1, min(EXPLAINED_ROWS[schema.kind], affordable))
