"""The pretrained encoders that `fourfold add` writes, and what it says of them."""

import os
from pathlib import Path

from fourfold.core.console import say
from fourfold.core.errors import FourfoldError
from fourfold.data.dataset import Dataset
from fourfold.pretrained import choice
from fourfold.pretrained.checkpoint import UnusableEncoder
from fourfold.pretrained.hub import HubUnreachable, fetch, folder_of, offer

from ..machinery.fetching import about_setting


def choose_encoders(
    root: Path, dataset: Dataset, stated: dict[str, str | None]
) -> dict[str, tuple[str, str]]:
    """By type of column, a name and a remark. In `stated`, None asks for no encoder."""
    chosen, types = {}, {column.type for column in dataset.learnt_columns}
    for kind, name in stated.items():
        if name and kind not in types:
            raise FourfoldError(
                f"--pretrained names a {kind} encoder, but no column holds {kind}s."
            )
        if name:
            with about_setting(kind, name):
                chosen[kind] = _described(root, kind, name)
    for kind in [kind for kind in ("text", "image") if kind in types and kind not in stated]:
        name, why = _suited(dataset, kind)
        try:
            chosen |= {kind: _described(root, kind, name, why)} if name else {}
        except (HubUnreachable, UnusableEncoder) as error:
            cause = error if isinstance(error, HubUnreachable) else "it lacks the encoder"
            say(
                f"The Hugging Face Hub can't be reached ({cause}), so the {kind}s get no "
                "pretrained encoder. With few rows, one does far better. To use it later, add "
                f"this under `model`:\n  pretrained: {{{kind}: {name}}}"
            )
        if not name:
            say(f"The {kind}s get no pretrained encoder, since {why}.")
    return chosen


def _suited(dataset: Dataset, kind: str) -> choice.Choice:
    columns = [column for column in dataset.learnt_columns if column.type == kind]
    if kind == "image":
        return choice.for_images(len(dataset) * len(columns), max(c.shape for c in columns))
    return choice.for_texts([dataset.read()[column.name].values for column in columns])


def _described(root: Path, kind: str, name: str, why: str = "") -> tuple[str, str]:
    if folder := folder_of(os.path.expanduser(name), Path.cwd()):  # noqa: PTH111
        folder = Path(os.path.normpath(folder))
        name = (folder.relative_to(root) if folder.is_relative_to(root) else folder).as_posix()
        licence = f"licence {fetch(str(folder), root).licence or 'unknown'}"
        say(f"The encoder in {name} ({licence}) will read the {kind}s.")
        return name, licence
    found = offer(name)
    remark = f"{found.size / 1e6:,.0f} MB, licence {found.licence or 'unknown'}"
    say(
        f"The pretrained encoder {found.name.partition('@')[0]} will read the {kind}s"
        f"{f', since {why}' * bool(why)}. The first run downloads it from the Hugging Face Hub: "
        f"{remark}."
    )
    return found.name, remark
