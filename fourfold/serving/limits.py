"""What one request may ask of the server."""

BODY_BYTES = 32 << 20
BODY_SECONDS = 60
CELL_CHARACTERS = 100_000
ROWS = {"table": 10_000, "text": 10_000, "image": 256}
# Reasons cost some hundred predictions a row.
EXPLAINED_ROWS = {"table": 1_000, "text": 16, "image": 16}
