"""Finding an encoder by name: in a folder, or on the Hugging Face Hub at one exact revision."""

import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ..core.disk import read_json, write_json
from ..core.errors import PassingError
from .checkpoint import (
    ONNX_FILES,
    SAFETENSORS,
    SMALL_FILES,
    ModelFiles,
    UnusableEncoder,
    licence_in,
    read_settings,
)
from .families import FAMILIES, family_of

_HUB_NAME = re.compile(r"(\w[\w.-]*(?:/\w[\w.-]*)?)(?:@([\w./-]+))?", re.ASCII)
_COMMIT = re.compile("[0-9a-f]{40}")
_PATIENCE_SECONDS = 10


class HubUnreachable(PassingError):
    """Its message is the cause alone."""


@dataclass(frozen=True)
class Offer:
    """What naming an encoder would download."""

    name: str  # with its revision
    size: int
    licence: str | None


def folder_of(name: str, root: Path) -> Path | None:
    """None for a name on the hub."""
    folder = root / name
    return folder if folder.is_dir() or not _HUB_NAME.fullmatch(name) else None


def offer(name: str) -> Offer:
    """Asks the hub, and downloads only the encoder's `config.json`."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    with _asking():
        repository, commit, sizes, licence = _listing(name)
        files = _wanted(sizes, _download(repository, commit, "config.json", sizes))
        urls = (hf_hub_url(repository, file, revision=commit) for file in files if not sizes[file])
        unlisted = (get_hf_file_metadata(url, timeout=_PATIENCE_SECONDS).size or 0 for url in urls)
        size = sum(sizes[file] for file in files) + sum(unlisted)
    return Offer(f"{repository}@{commit}", size, licence)


def fetch(name: str, root: Path) -> ModelFiles:
    """Once an exact revision has been downloaded, this needs no network."""
    if folder := folder_of(name, root):
        if not folder.is_dir():
            raise UnusableEncoder(
                "is neither a folder nor a name on the hub, such as OWNER/MODEL@REVISION. A "
                "folder's path starts at the project's folder."
            )
        files = [file for file in (SAFETENSORS, *ONNX_FILES) if (folder / file).is_file()]
        return ModelFiles(folder, name, _wanted(files, folder / "config.json")[-1])
    if found := _downloaded(name):
        return found
    with _asking():
        repository, commit, sizes, _ = _listing(name)
        config = _download(repository, commit, "config.json", sizes)
        for file in (files := _wanted(sizes, config)):
            _download(repository, commit, file, sizes)
    write_json(_receipt(repository, commit), files)
    return ModelFiles(config.parent, f"{repository}@{commit}", files[-1])


def _wanted(present: Iterable[str], config: Path) -> list[str]:
    """The files to use, with the weights last."""
    present, family = set(present), family_of(read_settings(config))
    usable = [SAFETENSORS] * (family in FAMILIES) + [*ONNX_FILES]
    if weights := next((file for file in usable if file in present), None):
        return [*(file for file in SMALL_FILES if file in present), weights]
    if SAFETENSORS not in present:
        raise UnusableEncoder(
            f"has no {SAFETENSORS} and no model.onnx. Fourfold loads no other weights, since they "
            "can hold code. Save the model as safetensors, and name that folder."
        )
    found = f"is a model of type {family!r}" if family else "has no model_type in a config.json"
    raise UnusableEncoder(
        f"{found}, and Fourfold builds only {', '.join(FAMILIES)}. Choose one of those, or export "
        "it to ONNX and name that folder."
    )


def _listing(name: str) -> tuple[str, str, dict[str, int], str | None]:
    """The repository, its commit, its files' sizes where the hub lists them, and its licence."""
    from huggingface_hub import HfApi

    repository, _, revision = name.partition("@")
    found = HfApi().model_info(
        repository, revision=revision or None, files_metadata=True, timeout=_PATIENCE_SECONDS
    )
    sizes = {file.rfilename: file.size or 0 for file in found.siblings or []}
    return repository, str(found.sha), sizes, licence_in(found.card_data or {})


def _download(repository: str, commit: str, file: str, present: Iterable[str]) -> Path:
    from huggingface_hub import hf_hub_download

    if file not in present:
        raise UnusableEncoder(f"has no {file}, so it is no model that Fourfold can load.")
    return Path(str(hf_hub_download(repository, file, revision=commit)))


def _receipt(repository: str, commit: str) -> Path:
    """Lists a finished download. The hub's cache alone can't tell a missing file from none."""
    from huggingface_hub import cached_assets_path

    return cached_assets_path("fourfold", repository, commit) / "files.json"


def _downloaded(name: str) -> ModelFiles | None:
    from huggingface_hub import try_to_load_from_cache

    repository, _, commit = name.partition("@")
    if not _COMMIT.fullmatch(commit) or not (receipt := _receipt(repository, commit)).is_file():
        return None
    files = read_json(receipt)
    paths = [try_to_load_from_cache(repository, file, revision=commit) for file in files]
    if not all(isinstance(path, str) for path in paths):
        return None
    return ModelFiles(Path(str(paths[0])).parent, name, files[-1])


@contextmanager
def _asking() -> Iterator[None]:
    from huggingface_hub import errors

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        yield
    except UnusableEncoder:
        raise
    except errors.GatedRepoError:
        raise UnusableEncoder(
            "is given only to those who accept its terms. Do so on its page, and set HF_TOKEN."
        ) from None
    except Exception as error:  # the client lets those of its transports through
        status = getattr(getattr(error, "response", None), "status_code", None)
        if status in (401, 404) or isinstance(error, errors.HFValidationError):
            raise UnusableEncoder(
                "is no folder in the project, and the hub has no such model or revision. Correct "
                "the name, or set HF_TOKEN if the model is private."
            ) from None
        cause = str(error).strip().partition("\n")[0].partition(". ")[0][:200].rstrip(".:")
        is_off = isinstance(error, errors.OfflineModeIsEnabled)
        raise HubUnreachable("HF_HUB_OFFLINE is set" if is_off else cause or repr(error)) from None
