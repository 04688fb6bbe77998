"""What one request may ask of the server."""

from ..features.feature import Feature

BODY_BYTES = 32 << 20
BODY_SECONDS = 60
CELL_CHARACTERS = 100_000
IMAGE_PIXELS = 70_000_000
REQUEST_PIXELS = 500_000_000
# For a pretrained encoder, in one request: without reasons, and with them.
EMBEDDED_CHARACTERS, EXPLAINED_CHARACTERS = 2_000_000, 100_000
_EXPLAINED_CELLS = 20_000_000


def most_rows(features: list[Feature], *, explain: bool = False) -> int:
    if not explain:
        return min(feature.request_rows for feature in features)
    # Reasons cost some hundred predictions a row, and a wide table's one for each column.
    most = 16 if any(feature.has_parts for feature in features) else 1_000
    return max(1, min(most, _EXPLAINED_CELLS // len(features) ** 2))
