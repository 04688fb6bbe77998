"""The most that Fourfold reads. `docs/reference/limits.md` lists them."""

from ..core.errors import FourfoldError

TABLE_BYTES = 64 << 30
WHOLE_FILE_BYTES = 2 << 30  # workbooks, JSON arrays and images, which can't be read in pieces
TRAINING_CELLS = 2_000_000_000
COLUMNS = 20_000
CLASSES = 5_000
LINE_CHARACTERS = 16_000_000
TEXT_CHARACTERS = 2_000_000
IMAGE_PIXELS = 250_000_000
JSON_DEPTH = 32


def check(amount: int, limit: int, subject: str, unit: str, fix: str) -> None:
    if amount > limit:
        raise FourfoldError(f"{subject} has more than the limit of {limit:,} {unit}. {fix}")
