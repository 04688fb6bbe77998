"""What a refresh ingested to try new data, kept so that the `ingest` step needn't do it again."""

import shutil
from pathlib import Path
from typing import Any

from fourfold.core.disk import digest, read_json, write_json
from fourfold.core.paths import PipelinePaths, local_state
from fourfold.files.sources import list_sources


def keep_trial(paths: PipelinePaths, ingested: Path, data: Path, config: dict[str, Any]) -> None:
    """`config` is what `configure` will give the step, with the code's fingerprint."""
    folder = _folder(paths)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    shutil.move(ingested, folder / "ingested")
    write_json(folder / "made_from.json", _made_from(data, config))


def adopt_trial(paths: PipelinePaths) -> bool:
    """Make it the step's output, if the step would write the very same."""
    folder, config = _folder(paths), read_json(paths.config("ingest"))
    record, data = folder / "made_from.json", paths.root / config["data"]["path"]
    if is_same := record.exists() and read_json(record) == _made_from(data, config):
        shutil.rmtree(paths.ingested, ignore_errors=True)
        shutil.move(folder / "ingested", paths.ingested)
    shutil.rmtree(folder, ignore_errors=True)
    return is_same


def _folder(paths: PipelinePaths) -> Path:
    return local_state(paths.root) / "trials" / paths.name


def _made_from(data: Path, config: dict[str, Any]) -> dict[str, Any]:
    names = [source.name for source in list_sources(data)]
    return {"config": config, "files": names, "content": digest(data)}
