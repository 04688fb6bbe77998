"""Goes past each stated limit under caps on memory and time, and shows the refusal."""

import base64
import gzip
import io
import json
import struct
import sys
import tempfile
import time
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb
import openpyxl
import psutil
from PIL import Image

from fourfold.features.feature import Feature
from fourfold.features.image import Image as ImageFeature
from fourfold.files import limits
from fourfold.params import document
from fourfold.serving import limits as requests

from .caps import run_capped
from .commands import FOURFOLD, print_row, run
from .serving_setup import build_models, connect, post, serve_command, serving

MOST_BYTES, MOST_SECONDS = 1_000_000_000, 20
ROWS = "".join(f"{row % 7},{row % 2}\n" for row in range(200))


def sparse(size: int, start: str) -> Callable[[Path], None]:
    def write(path: Path) -> None:
        with path.open("w") as file:
            file.write(start)
            file.truncate(size + 1)

    return write


def text(content: str) -> Callable[[Path], object]:
    return lambda path: path.write_text(content)


def many_cells_csv(path: Path) -> None:
    block = gzip.compress((",".join("1" * 100) + "\n").encode() * 10_000)
    header = gzip.compress((",".join(f"x{n}" for n in range(99)) + ",y\n").encode())
    path.write_bytes(header + block * (limits.TRAINING_CELLS // 900_000))


def many_cells_parquet(path: Path) -> None:
    columns = ", ".join(f"NULL::BOOLEAN AS x{n}" for n in range(199))
    rows = limits.TRAINING_CELLS // 190
    duckdb.sql(f"SELECT {columns}, range % 2 AS y FROM range({rows})").write_parquet(str(path))


def stray_cell(place: str) -> Callable[[Path], None]:
    def write(path: Path) -> None:
        book = openpyxl.Workbook()
        for row in [["x", "y"], *([row % 7, row % 2] for row in range(200))]:
            book.worksheets[0].append(row)
        book.worksheets[0][place] = "note"
        book.save(path)

    return write


def png_claiming(pixels: int) -> bytes:
    """A PNG whose header gives this size. No limit may wait for the pixels themselves."""
    Image.new("L", (8, 8)).save(file := io.BytesIO(), "PNG")
    side, content = int(pixels**0.5) + 1, file.getvalue()
    header = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    return content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]


def large_image(path: Path) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for label in "ab":
            archive.writestr(f"{label}/large.png", png_claiming(limits.IMAGE_PIXELS))


def nested(levels: int) -> str:
    return '{"y": 1, "x": ' + '{"a": ' * levels + "1" + "}" * (levels + 1) + "\n"


def files() -> dict[str, tuple[str, Callable[[Path], object]]]:
    wide = ",".join(f"x{n}" for n in range(limits.COLUMNS)) + ",y\n"
    classes = "".join(f"{row % 7},class {row // 3}\n" for row in range(3 * limits.CLASSES + 3))
    sentences = "".join(f"these are some more words for row {n},{n % 2}\n" for n in range(200))
    return {
        "a table file's size": ("a.csv", sparse(limits.TABLE_BYTES, f"x,y\n{ROWS}")),
        "a JSON list's size": ("a.json", sparse(limits.WHOLE_FILE_BYTES, '[{"x": 1}' + " " * 99)),
        "a workbook's size": ("a.xlsx", sparse(limits.WHOLE_FILE_BYTES, "PK")),
        "cells, CSV": ("a.csv.gz", many_cells_csv),
        "cells, Parquet": ("a.parquet", many_cells_parquet),
        "a workbook's last cell": ("a.xlsx", stray_cell("XFD1048576")),
        "columns": ("a.csv", text(wide + ("1," * limits.COLUMNS + "1\n") * 30)),
        "classes": ("a.csv", text(f"x,y\n{classes}")),
        "a line": ("a.csv", text(f"x,y\n{ROWS}{'a' * (limits.LINE_CHARACTERS + 1)},1\n")),
        "a text": ("a.csv", text(f"x,y\n{sentences}{'a ' * (limits.TEXT_CHARACTERS // 2)}b,1\n")),
        "an image": ("a.zip", large_image),
        "nesting in JSON": ("a.jsonl", text(nested(limits.JSON_DEPTH + 1))),
        "nesting in JSON, 100,000 levels": ("a.jsonl", text(nested(100_000))),
    }


def settings() -> dict[str, tuple[str, str]]:
    """The last step to run, and the text of params.yaml."""

    def pipeline(**sections: Any) -> str:
        usual = {"data": {"path": "a.csv", "target": "y"}, "model": {"kind": "ann"}}
        return json.dumps({"pipelines": {"a": usual | sections}})

    anchors = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(9))
    grid = {"model": {"units": {"low": 1, "high": 10_001}}}
    return {
        "params.yaml's size": ("configure", pipeline() + "\n#" + "a" * document.MOST_BYTES),
        "its values": ("configure", f"a0: &a0 1\n{anchors}"),
        "its levels": ("configure", "a: " + "[" * 1000 + "]" * 1000),
        "data.image_size": ("configure", pipeline(data={"path": "a.csv", "image_size": 1025})),
        "a grid": ("configure", pipeline(tune={"space": grid})),
        "weights, in one layer": ("train", pipeline(model={"kind": "ann", "units": 16_384})),
        "weights, in many": ("train", pipeline(model={"kind": "ann", "units": 5000, "layers": 64})),
    }


def bodies() -> dict[str, tuple[str, str, Any]]:
    """The model, the route and the rows."""
    row, review = {"Age": 40}, {"review": "good"}

    def image(pixels: int) -> dict[str, str]:
        return {"image": base64.b64encode(png_claiming(pixels)).decode()}

    plain, reasons = "/predict", "/predict?explain=true"
    many_large = [image(requests.IMAGE_PIXELS // 2)] * 15
    return {
        "a request's body": ("text", plain, [{"review": "a" * 50_000}] * 680),
        "its rows": ("table", plain, [row] * (Feature.request_rows + 1)),
        "its rows with reasons": ("text", reasons, [review] * 17),
        "its cells": ("text", plain, [{"review": "a" * (requests.CELL_CHARACTERS + 1)}]),
        "its images": ("image", plain, [image(64)] * (ImageFeature.request_rows + 1)),
        "an image's pixels": ("image", plain, [image(requests.IMAGE_PIXELS)]),
        "all its pixels": ("image", plain, many_large),
    }


def refused(name: str, root: Path, *words: str) -> bool:
    ended = run_capped([*FOURFOLD, *words], root, MOST_BYTES, MOST_SECONDS)
    is_clear = ended.status == 1 and ended.errors.startswith("error: ")
    answer = ended.errors.splitlines()[0] if is_clear else f"NOT REFUSED {ended.errors[-200:]}"
    print_row(name, f"{ended.seconds:.1f}", f"{ended.peak_bytes / 1e6:.0f}", answer[:200])
    return is_clear


def main() -> None:
    build_models()
    print_row("past the limit on", "seconds", "peak MB", "answer")
    passed = []
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "project")
        run("fourfold", "init", root, "--example", "empty")
        for name, (file, write) in files().items():
            write(path := Path(folder, file))
            passed.append(refused(name, root, "add", "a", "--data", str(path), "--target", "y"))
            path.unlink()
        (root / "a.csv").write_text(f"x,y\n{ROWS}")
        for name, (step, params) in settings().items():
            (root / "params.yaml").write_text(params)
            if step == "train":
                run("dvc", "repro", "encode", "tune", cwd=root)
            passed.append(refused(name, root, "stage", step, "a"))
    for name, (kind, route, rows) in bodies().items():
        with serving(serve_command(f"{kind}_default")) as (port, process):
            body, started = json.dumps({"rows": rows}).encode(), time.perf_counter()
            status, answer = post(connect(port), body, route)
            seconds, held = time.perf_counter() - started, psutil.Process(process).memory_info().rss
            print_row(name, f"{seconds:.1f}", f"{held / 1e6:.0f}", f"{status} {answer['detail']}")
            passed.append(400 <= status < 500)
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
