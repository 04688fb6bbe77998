"""Which of Fourfold's extras brings the driver for a store or a database."""

from fourfold.core.errors import FourfoldError

# module: (what it reads, the extra)
_EXTRAS = {
    "dvc_azure": ("Azure Blob Storage", "azure"),
    "dvc_gs": ("Google Cloud Storage", "gs"),
    "dvc_s3": ("S3", "s3"),
    "psycopg": ("PostgreSQL", "postgres"),
}


def missing_driver(error: ImportError) -> FourfoldError | None:
    """The message for a failed import, if an extra would mend it."""
    for each in (error, error.__cause__):
        if isinstance(each, ImportError) and each.name in _EXTRAS:
            what, extra = _EXTRAS[each.name]
            return FourfoldError(
                f"Reading from {what} needs Fourfold's `{extra}` extra. "
                f'In Fourfold\'s clone, run: pip install ".[{extra}]"'
            )
    return None
