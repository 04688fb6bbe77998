"""Finding a bundle from the way that a user names it."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.errors import FourfoldError, suggestion
from ..core.paths import PipelinePaths, find_root
from ..model.manifest import MANIFEST, Manifest

if TYPE_CHECKING:
    from ..model.model import Bundle

MODEL_HELP = "a bundle's path, NAME (the latest build), NAME@released, NAME@3 or NAME@ID"


def locate(model: str, root: Path | None = None) -> Path:
    """The folder of `model`: a bundle's path, `NAME`, `NAME@released`, `NAME@3` or `NAME@ID`.

    `root` is the project, by default the one around the working folder.
    """
    path = Path(model).expanduser()
    if (path / MANIFEST).is_file() or path.name != model:
        return path
    try:
        root = root or find_root()
    except FourfoldError:
        if path.exists():
            return path
        raise FourfoldError(
            f"There is no bundle at '{model}', and no project here in which to look up that name. "
            "Give the path of a bundle folder, such as artifacts/NAME/bundle."
        ) from None
    name, at, which = model.partition("@")
    if at:
        from .store import release_bundle

        return release_bundle(root, name, which)
    bundle = PipelinePaths(root, name).bundle
    if bundle.exists():
        return bundle
    folders = sorted(bundle.parent.parent.glob(f"*/{bundle.name}"))
    built = [folder.parent.name for folder in folders]
    other = f" {suggestion(name, built)}" if built else ""
    raise FourfoldError(
        f"No model named '{name}' is built. Build it with `dvc repro`, or fetch it with "
        f"`dvc pull`.{other}"
    )


def load(model: str | os.PathLike[str]) -> Bundle:
    """Load a bundle by its path or, inside a project, as `NAME`, `NAME@released` or `NAME@3`."""
    manifest = Manifest.open(locate(model) if isinstance(model, str) else Path(model))
    if manifest.is_forecast:
        from ..forecasting.forecaster import Forecaster

        return Forecaster(manifest)
    from ..model.model import Bundle

    return Bundle(manifest)
