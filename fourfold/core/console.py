"""What a person sees while a step runs."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol


class Advance(Protocol):
    def __call__(self, amount: float = 1, note: str = "") -> None: ...


def say(message: str) -> None:
    """Tell the user something. The command prints these, and a flow logs them in Prefect."""
    logging.getLogger("fourfold").info(message)


@contextmanager
def progress(label: str, total: float | None, unit: str = "it") -> Iterator[Advance]:
    """A progress bar on a terminal, and nothing in a log."""
    from tqdm import tqdm

    with tqdm(
        desc=label,
        total=total,
        unit=unit,
        unit_scale=total is None or total > 9999,
        file=sys.stderr,
        disable=None,
        leave=False,
        dynamic_ncols=True,
    ) as bar:

        def advance(amount: float = 1, note: str = "") -> None:
            if note:
                bar.set_postfix_str(note, refresh=False)
            bar.update(amount)

        yield advance
