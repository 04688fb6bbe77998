"""The small install as files that pip takes, made from whatever is installed here.

No registry has Fourfold, and there may be no checkout, so its wheel is put together again from
the installed files.
"""

import base64
import hashlib
import zipfile
from collections.abc import Iterable, Iterator
from importlib.metadata import PackageNotFoundError, distribution
from importlib.util import find_spec
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from ..core.disk import write_text
from ..core.errors import FourfoldError

REQUIREMENTS = "requirements.txt"
WHEELS = "fourfold-*-py3-none-any.whl"
# As in requirements-serving.txt, which a wheel install lacks. A test compares the two.
SERVING = (
    "anyio",
    "chardet",
    "clevercsv",
    "duckdb",
    "fastapi",
    "fastapi-offline",
    "httptools",
    "numpy",
    "onnxruntime",
    "openpyxl",
    "packaging",
    "pandas",
    "pi-heif",
    "pillow",
    "prometheus-client",
    "pydantic",
    "python-calamine",
    "python-dateutil",
    "python-multipart",
    "regex",
    "tokenizers",
    "tqdm",
    "uvicorn",
)
# In a checkout, the last three lie beside the first and not in it.
_PACKAGES = ("fourfold", "fourfold.cli", "fourfold.flows", "fourfold.tasks")
_SOURCE_SUFFIXES = {".py", ".css", ".html", ".js", ".md", ".yaml"}
_WHEEL = "Wheel-Version: 1.0\nGenerator: fourfold\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def write_install(folder: Path, extra: Iterable[str] = ()) -> None:
    """`pip install -r requirements.txt` in that folder gives the versions that run here."""
    pins = [f"{name}=={version}" for name, version in sorted(_versions([*SERVING, *extra]).items())]
    wheel = folder / WHEELS.replace("*", distribution("fourfold").version)
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, content in _wheel_files().items():
            entry = zipfile.ZipInfo(name)  # with a fixed time, for the same bytes on every run
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    write_text(folder / REQUIREMENTS, "\n".join([*pins, f"./{wheel.name}", ""]))


def _versions(names: list[str]) -> dict[str, str]:
    """Of these libraries, and of all that they need."""
    found, seen, waiting = {}, set(), [(name, "") for name in names]
    while waiting:
        name, extra = waiting.pop()
        if (name := canonicalize_name(name), extra) in seen:
            continue
        seen.add((name, extra))
        try:
            library = distribution(name)
        except PackageNotFoundError:
            raise FourfoldError(
                f"Serving needs '{name}', which isn't installed. Install Fourfold again."
            ) from None
        found[name] = Version(library.version).public
        for need in map(Requirement, library.requires or []):
            if not need.marker or need.marker.evaluate({"extra": extra}):
                waiting += [(need.name, each) for each in ("", *need.extras)]
    return found


def _wheel_files() -> dict[str, bytes]:
    installed = distribution("fourfold")
    about = f"fourfold-{installed.version}.dist-info"
    fields = [
        "Metadata-Version: 2.4",
        *(f"{key}: {installed.metadata[key]}" for key in ("Name", "Version", "Requires-Python")),
        "Summary: Fourfold, with only what predicting and serving need.",
        *(f"Requires-Dist: {name}" for name in SERVING),
    ]
    scripts = [f"{e.name} = {e.value}" for e in installed.entry_points.select(name="fourfold")]
    texts = {
        "METADATA": "\n".join([*fields, ""]),
        "WHEEL": _WHEEL,
        "entry_points.txt": "\n".join(["[console_scripts]", *scripts, ""]),
        "licenses/LICENSE": installed.read_text("licenses/LICENSE") or "",
    }
    files = dict(sorted(_sources())) | {f"{about}/{k}": text.encode() for k, text in texts.items()}
    record = [f"{name},sha256={_digest(each)},{len(each)}" for name, each in files.items()]
    return files | {f"{about}/RECORD": "\n".join([*record, f"{about}/RECORD,,", ""]).encode()}


def _sources() -> Iterator[tuple[str, bytes]]:
    for package in _PACKAGES:
        spec = find_spec(package)
        assert spec and spec.origin
        for path in (top := Path(spec.origin).parent).rglob("[!.]*"):
            if path.suffix in _SOURCE_SUFFIXES and path.is_file():
                name = "/".join([*package.split("."), *path.relative_to(top).parts])
                yield name, path.read_bytes()


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
