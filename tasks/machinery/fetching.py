"""Getting the encoder that a setting names, with errors that point at the setting."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fourfold.core.errors import PassingError, SettingError
from fourfold.pretrained.checkpoint import ModelFiles, UnusableEncoder
from fourfold.pretrained.hub import HubUnreachable, fetch
from fourfold.pretrained.reading import input_size


@contextmanager
def about_setting(kind: str, name: str) -> Iterator[None]:
    try:
        yield
    except UnusableEncoder as error:
        raise SettingError(f"model.pretrained.{kind}", f"is {name!r}, which {error}") from None
    except HubUnreachable as error:
        repository, _, revision = name.partition("@")
        command = f"hf download {repository}{f' --revision {revision}' * bool(revision)}"
        raise PassingError(
            f"model.pretrained.{kind} names {repository}, which can't be downloaded from the "
            f"Hugging Face Hub: {error}. Run again once the hub can be reached. Or run "
            f"`{command} --local-dir FOLDER` on another machine, and name a copy of that folder. "
            "Or remove the setting, to train from scratch."
        ) from None


@contextmanager
def fetched(root: Path, kind: str, name: str) -> Iterator[ModelFiles]:
    with about_setting(kind, name):
        yield fetch(name, root)


def image_side(root: Path, name: str | None) -> int | None:
    """The size at which the pretrained encoder reads images, if there is one."""
    if not name:
        return None
    with fetched(root, "image", name) as checkpoint:
        return input_size(checkpoint, "image")
