"""A folder that serves a model anywhere: its bundle, the small install and a Dockerfile."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from ..core.disk import write_text
from ..core.errors import FourfoldError
from ..model.copies import save_copy
from ..model.manifest import MANIFEST, Manifest
from .install import REQUIREMENTS, WHEELS, write_install

_BUNDLE = "bundle"

_DOCKERFILE = """\
FROM python:{python}-slim
ENV PYTHONUNBUFFERED=1
WORKDIR /model

# The libraries come first, so that a new model rebuilds only the last layer.
COPY requirements.txt fourfold-*.whl ./
RUN pip install --no-cache-dir -r requirements.txt
COPY --chown=65534:65534 bundle bundle

USER 65534:65534
EXPOSE 8000
HEALTHCHECK CMD ["python", "-c", "from http.client import HTTPConnection as C; \
c = C('127.0.0.1', 8000); c.request('GET', '/health'); assert c.getresponse().status == 200"]
# It needs FOURFOLD_TOKEN. Words after the image's name, such as --workers 4, are added to these.
ENTRYPOINT ["fourfold", "serve", "bundle", "--host", "0.0.0.0", "--port", "8000"]
"""

_README = """\
# A packaged Fourfold model

`bundle/model_card.md` describes the model. In this folder:

```sh
export FOURFOLD_TOKEN=$(python3 -c 'import secrets; print(secrets.token_urlsafe())')
docker build -t model .
docker run -d --init -p 127.0.0.1:8000:8000 -e FOURFOLD_TOKEN model
```

Or, with no container:

```sh
python{python} -m venv .venv
.venv/bin/pip install -r requirements.txt
.venv/bin/fourfold serve bundle
```

`/model` lists the columns to send, and `/predict` answers:

```sh
curl -H "Authorization: Bearer $FOURFOLD_TOKEN" localhost:8000/model
curl -H "Authorization: Bearer $FOURFOLD_TOKEN" localhost:8000/predict -d '{{"rows": [{{"COLUMN": 1}}]}}'
```
"""  # noqa: E501

_TEXTS = {"Dockerfile": _DOCKERFILE, "README.md": _README, ".dockerignore": ".venv\n.git\n"}


def write_package(manifest: Manifest, folder: Path) -> list[str]:
    """An earlier package gets the new model and install. Gives the files that were kept."""
    _check_place(manifest, folder)
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".partial-", dir=folder) as scratch:
        write_install(draft := Path(scratch))
        save_copy(manifest, folder / _BUNDLE)
        for old in folder.glob(WHEELS):
            old.unlink()
        for file in draft.iterdir():
            file.replace(folder / file.name)
    kept, python = [], "{}.{}".format(*sys.version_info)
    for name, template in _TEXTS.items():
        text, file = template.format(python=python), folder / name
        if not file.exists():
            write_text(file, text)
        elif file.read_bytes() != text.encode():  # the user may have edited it
            kept.append(name)
    return kept


def _check_place(manifest: Manifest, folder: Path) -> None:
    if folder.resolve().is_relative_to(manifest.folder.resolve()):
        raise FourfoldError(f"'{folder}' is inside the bundle. Write the package somewhere else.")
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    parts = (folder / _BUNDLE / MANIFEST, folder / REQUIREMENTS)
    if not (all(map(Path.is_file, parts)) and any(folder.glob(WHEELS))):
        raise FourfoldError(
            f"'{folder}' already holds something other than a package. Name a new folder."
        )
