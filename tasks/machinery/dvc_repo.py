"""Opening a project through DVC's Python API, which isn't stable: `pyproject.toml` bounds it."""

import logging
import os
from collections.abc import Iterator
from contextlib import chdir, contextmanager, suppress
from pathlib import Path
from typing import Any

from dulwich.file import FileLocked
from dvc.exceptions import DvcException, NotDvcRepoError
from dvc.repo import Repo

from fourfold.core.console import say
from fourfold.core.disk import read_json, write_json
from fourfold.core.errors import FourfoldError
from fourfold.core.paths import local_state

from .drivers import missing_driver
from .git import about_lock


@contextmanager
def opened(root: Path) -> Iterator[Any]:
    logging.getLogger("dvc").setLevel(logging.ERROR)
    try:
        # DVC reads stage names and some paths against the working folder.
        with chdir(root), Repo(str(root), _wait_for_lock=True) as repo:
            _stage_only_if_free(repo.scm_context)
            yield repo
    except NotDvcRepoError:
        raise FourfoldError(f"{root} is not a DVC project. Run `fourfold init .` there.") from None
    except DvcException as error:
        if isinstance(error.__cause__, OSError):
            raise error.__cause__ from None
        raise FourfoldError(f"DVC: {error}") from error
    except ImportError as error:
        # DVC can't even list the stages while a pointer names a store that it has no driver for.
        raise missing_driver(error) or error from None


def _stage_only_if_free(context: Any) -> None:
    """DVC stages its files in git once its work is done, and a lock there needn't undo the work."""
    stage, told = context.add, set()

    def add(paths: Any) -> None:
        try:
            stage(paths)
        except FileLocked as error:
            if (lock := os.fsdecode(error.lockfilename)) not in told:
                say(f"{about_lock(Path(lock))} Then stage this run's files with `git add`.")
            told.add(lock)

    context.add = add


def _agreements_file(root: Path) -> Path:
    return local_state(root) / "pointers.json"


def _agreements(root: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        return read_json(_agreements_file(root))
    return {}


def _pointer_stamp(stage: Any) -> list[Any]:
    """With the time, since git may take a pointer away and bring the same one back."""
    return [Path(stage.path).stat().st_mtime_ns, *(out.hash_info.value for out in stage.outs)]


def note_agreement(root: Path, stage: Any) -> None:
    """While this pointer stays, a difference is an edit, even one back to an earlier version."""
    known = _agreements(root)
    if known.get(stage.addressing) != (stamp := _pointer_stamp(stage)):
        write_json(_agreements_file(root), known | {stage.addressing: stamp})


def is_as_last_agreed(root: Path, stage: Any) -> bool:
    """Whether a pointer is untouched since Fourfold last saw it agree with its data."""
    return _agreements(root).get(stage.addressing) == _pointer_stamp(stage)
