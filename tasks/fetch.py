"""Put a built-in data set where `params.yaml` wants it."""

from pathlib import Path

from fourfold.core.console import say
from fourfold.core.errors import FourfoldError
from fourfold.datasets import write_dataset
from fourfold.params.loading import load_params


def fetch(root: Path, name: str) -> None:
    wanted = {str(key): path for key, path in load_params(root).datasets.items()}
    if name not in wanted:
        raise FourfoldError(f"params.yaml has no '{name}' under `datasets`.")
    target = root / wanted[name]
    if target.exists():
        say(f"Keeping {wanted[name]} as it is. Delete it to fetch {name} afresh.")
        return
    write_dataset(name, target)
    say(f"Wrote the {name} data set to {wanted[name]}.")
